/* pprof's profile.proto, in gzip. Each top-level field is written as soon as it is known. */
#include <zlib.h>

#include "output/format.h"
#include "output/phrase.h"
#include "perfdata/varint.h"

/* Field numbers, by message. */
enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE,
	PROFILE_MAPPING,
	PROFILE_LOCATION,
	PROFILE_FUNCTION,
	PROFILE_STRING,
	PROFILE_TIME = 9,
	PROFILE_DURATION,
	PROFILE_PERIOD_TYPE,
	PROFILE_PERIOD,
	PROFILE_COMMENT,
};
enum {
	TYPE_NAME = 1,
	TYPE_UNIT
};
enum {
	SAMPLE_LOCATION = 1,
	SAMPLE_VALUE,
	SAMPLE_LABEL
};
enum {
	LABEL_KEY = 1,
	LABEL_STRING,
	LABEL_NUMBER
};
enum {
	MAPPING_ID = 1,
	MAPPING_START,
	MAPPING_LIMIT,
	MAPPING_PATH = 5,
	MAPPING_BUILD_ID,
	MAPPING_HAS_FUNCTIONS,
};
enum {
	LOCATION_ID = 1,
	LOCATION_MAPPING,
	LOCATION_ADDRESS,
	LOCATION_LINE
};
enum {
	LINE_FUNCTION = 1,
	LINE_NUMBER
};
enum {
	FUNCTION_ID = 1,
	FUNCTION_NAME,
	FUNCTION_FILE = 4
};

#define WIRE_BYTES 2
#define MAPPING_ALIGNMENT UINT64_C(0x1000)
#define GZIP_WINDOW_BITS (15 + 16)

struct pprof {
	const struct profile *profile;
	bool has_running;
	struct buffer out, message, part;
	struct table strings;	/* to their indices */
	struct table functions; /* from a name and a file to the id */
	bool *located;		/* by frame */
};

static void pprof_release(struct pprof *pprof)
{
	buffer_release(&pprof->out);
	buffer_release(&pprof->message);
	buffer_release(&pprof->part);
	table_release(&pprof->strings);
	table_release(&pprof->functions);
	free(pprof->located);
}

static void put_number(struct buffer *to, unsigned field, uint64_t value)
{
	if (!value)
		return;
	buffer_varint(to, field << 3);
	buffer_varint(to, value);
}

static void put_bytes(struct buffer *to, unsigned field, const void *bytes, size_t size)
{
	buffer_varint(to, field << 3 | WIRE_BYTES);
	buffer_varint(to, size);
	buffer_put(to, bytes, size);
}

/* Moves a finished message, or packed numbers, into the message around it. */
static void nest(struct buffer *to, unsigned field, struct buffer *inner)
{
	put_bytes(to, field, inner->data, inner->size);
	to->failed |= inner->failed;
	buffer_clear(inner);
}

static uint64_t string_index(struct pprof *pprof, const char *text)
{
	bool added;
	uint64_t *index = table_intern(&pprof->strings, text, strlen(text), sizeof(*index), &added);

	if (!index) {
		pprof->out.failed = true;
		return 0;
	}
	if (added) {
		*index = table_count(&pprof->strings) - 1;
		put_bytes(&pprof->out, PROFILE_STRING, text, strlen(text));
	}
	return *index;
}

static void put_type(struct pprof *pprof, unsigned field, const char *name, const char *unit)
{
	put_number(&pprof->message, TYPE_NAME, string_index(pprof, name));
	put_number(&pprof->message, TYPE_UNIT, string_index(pprof, unit));
	nest(&pprof->out, field, &pprof->message);
}

/* Readers show the last type first. */
static void put_header(struct pprof *pprof)
{
	const struct profile *profile = pprof->profile;
	uint64_t began_ns = 0;

	ARRAY_FOR_EACH(source, profile->sources) {
		pprof->has_running |= (*source)->has_running;
		if ((*source)->wall_clock_ns)
			began_ns = MIN(began_ns ?: UINT64_MAX, (*source)->wall_clock_ns);
	}
	string_index(pprof, "");
	put_type(pprof, PROFILE_SAMPLE_TYPE, "waits", "count");
	put_type(pprof, PROFILE_SAMPLE_TYPE, "off_cpu", "nanoseconds");
	if (pprof->has_running) {
		put_type(pprof, PROFILE_SAMPLE_TYPE, "cpu", "nanoseconds");
		put_type(pprof, PROFILE_SAMPLE_TYPE, "wall", "nanoseconds");
	}
	put_type(pprof, PROFILE_PERIOD_TYPE, "off_cpu", "nanoseconds");
	put_number(&pprof->out, PROFILE_PERIOD, 1);
	put_number(&pprof->out, PROFILE_TIME, began_ns);
	put_number(&pprof->out, PROFILE_DURATION, profile->duration_ns);
}

static struct error *put_comments(struct pprof *pprof, const char *title)
{
	AUTO_BUFFER struct buffer text = { 0 };

	if (title)
		buffer_printf(&text, "%s\n", title);
	phrase_heading(&text, pprof->profile);
	buffer_u8(&text, '\n');
	phrase_gaps(&text, pprof->profile);
	buffer_string(&text);
	TRY(buffer_check(&text));
	for (char *rest = (char *)text.data; rest && *rest;)
		put_number(&pprof->out, PROFILE_COMMENT, string_index(pprof, strsep(&rest, "\n")));
	return NULL;
}

/*
 * Processes map one file at many addresses, so each file gets a made-up range of its own, in which
 * an address less the start is an offset in the file. The kernel's addresses are the real ones.
 */
static uint64_t bias_of(const struct profile_file *file)
{
	return !file || file->kernel ? 0 : (uint64_t)(file->index + 1) << 48;
}

static void put_mapping(struct pprof *pprof, const struct profile_file *file, uint64_t lowest)
{
	struct buffer *message = &pprof->message;
	uint64_t start = file->kernel ? lowest & ~(MAPPING_ALIGNMENT - 1) : bias_of(file);

	put_number(message, MAPPING_ID, file->index + 1);
	put_number(message, MAPPING_START, start);
	put_number(message, MAPPING_LIMIT,
		   ALIGN_UP(bias_of(file) + file->max_offset + 1, MAPPING_ALIGNMENT));
	put_number(message, MAPPING_PATH, string_index(pprof, file->path));
	put_number(message, MAPPING_BUILD_ID, string_index(pprof, build_id_text(&file->id).text));
	put_number(message, MAPPING_HAS_FUNCTIONS, true);
	nest(&pprof->out, PROFILE_MAPPING, message);
}

/* The file at the root of the heaviest whole stack. */
static const struct profile_file *main_program(const struct profile *profile)
{
	ARRAY_FOR_EACH(each, profile->waits) {
		const struct profile_stack *stack = (*each)->stack;

		for (size_t i = 0; i < stack->user_depth; i++) {
			const struct profile_file *file = stack->frames[i]->file;

			if (file && file->path[0] == '/' && !strstr(file->path, ".so"))
				return file;
		}
	}
	return NULL;
}

static struct error *put_mappings(struct pprof *pprof)
{
	const struct profile *profile = pprof->profile;
	const struct profile_file *first = main_program(profile); /* as readers expect */
	AUTO_FREE uint64_t *lowest = calloc(profile->files.count + 1, sizeof(*lowest));

	if (!lowest)
		return error_no_memory();
	ARRAY_FOR_EACH(each, profile->files)
		lowest[(*each)->index] = (*each)->max_offset;
	ARRAY_FOR_EACH(each, profile->frames) {
		const struct profile_file *file = (*each)->file;

		if (file)
			lowest[file->index] = MIN(lowest[file->index], (*each)->offset);
	}

	if (first)
		put_mapping(pprof, first, 0);
	ARRAY_FOR_EACH(each, profile->files)
		if (*each != first)
			put_mapping(pprof, *each, lowest[(*each)->index]);
	return NULL;
}

static uint64_t function_id(struct pprof *pprof, const char *name, const char *file)
{
	uint64_t key[2] = { string_index(pprof, *name ? name : "[unknown]") };
	bool added;

	key[1] = string_index(pprof, file ?: "");

	uint64_t *id = table_intern(&pprof->functions, key, sizeof(key), sizeof(*id), &added);
	if (!id) {
		pprof->out.failed = true;
		return 0;
	}
	if (added) {
		*id = table_count(&pprof->functions);
		put_number(&pprof->part, FUNCTION_ID, *id);
		put_number(&pprof->part, FUNCTION_NAME, key[0]);
		put_number(&pprof->part, FUNCTION_FILE, key[1]);
		nest(&pprof->out, PROFILE_FUNCTION, &pprof->part);
	}
	return *id;
}

/* A location is a frame and those inlined into it. Its id is from the innermost. */
static bool ends_location(const struct profile_stack *stack, size_t at)
{
	return at + 1 == stack->depth || !stack->frames[at + 1]->inlined;
}

static void put_locations(struct pprof *pprof, const struct profile_stack *stack)
{
	for (size_t i = 0; i < stack->depth; i++) {
		const struct profile_frame *frame = stack->frames[i];

		if (!ends_location(stack, i) || pprof->located[frame->index])
			continue;
		pprof->located[frame->index] = true;
		put_number(&pprof->message, LOCATION_ID, frame->index + 1);
		put_number(&pprof->message, LOCATION_MAPPING,
			   frame->file ? frame->file->index + 1 : 0);
		put_number(&pprof->message, LOCATION_ADDRESS, bias_of(frame->file) + frame->offset);
		for (size_t line = i;; line--) {
			uint64_t function = function_id(pprof, stack->frames[line]->name,
							stack->frames[line]->source_file);

			put_number(&pprof->part, LINE_FUNCTION, function);
			put_number(&pprof->part, LINE_NUMBER, stack->frames[line]->line);
			nest(&pprof->message, LOCATION_LINE, &pprof->part);
			if (!line || !stack->frames[line]->inlined)
				break;
		}
		nest(&pprof->out, PROFILE_LOCATION, &pprof->message);
	}
}

static void put_label(struct pprof *pprof, const char *key, const char *text, uint64_t number)
{
	if (!text)
		return;
	put_number(&pprof->part, LABEL_KEY, string_index(pprof, key));
	put_number(&pprof->part, LABEL_STRING, string_index(pprof, text));
	put_number(&pprof->part, LABEL_NUMBER, number);
	nest(&pprof->message, SAMPLE_LABEL, &pprof->part);
}

static void put_sample(struct pprof *pprof, const struct profile_wait *wait, const char *waker,
		       uint64_t count, uint64_t ns)
{
	const struct profile_stack *stack = wait->stack;
	bool running = wait->reason == REASON_CPU;

	for (size_t i = stack->depth; i--;)
		if (ends_location(stack, i))
			buffer_varint(&pprof->part, stack->frames[i]->index + 1);
	if (!stack->depth)
		buffer_varint(&pprof->part, pprof->profile->frames.count + 1);
	nest(&pprof->message, SAMPLE_LOCATION, &pprof->part);

	buffer_varint(&pprof->part, running ? 0 : count);
	buffer_varint(&pprof->part, running ? 0 : ns);
	if (pprof->has_running) {
		buffer_varint(&pprof->part, running ? ns : 0);
		buffer_varint(&pprof->part, ns);
	}
	nest(&pprof->message, SAMPLE_VALUE, &pprof->part);

	put_label(pprof, "comm", wait->comm, 0);
	put_label(pprof, "pid", "", wait->thread->pid);
	put_label(pprof, "tid", "", wait->thread->tid);
	put_label(pprof, "host", wait->host, 0);
	put_label(pprof, "state", profile_wait_state(wait), 0);
	put_label(pprof, "reason", reason_name(wait->reason), 0);
	put_label(pprof, "idle", wait->idle ? "true" : "false", 0);
	put_label(pprof, "woken_by", waker, 0);
	put_label(pprof, "command", wait->command ? wait->command->label : NULL, 0);
	put_label(pprof, "test", wait->test, 0);
	put_label(pprof, "phase", wait->phase, 0);
	if (wait->objects.count == 1 && wait->objects.items[0].ns == wait->ns)
		put_label(pprof, "object", wait->objects.items[0].object->name, 0);
	nest(&pprof->out, PROFILE_SAMPLE, &pprof->message);
}

/* A sample for the time blocked until each waker, and one for the rest. */
static void put_wait(struct pprof *pprof, const struct profile_wait *wait)
{
	uint64_t count = wait->count, ns = wait->ns;

	put_locations(pprof, wait->stack);
	ARRAY_FOR_EACH(waker, wait->wakers) {
		uint64_t its_count = MIN(count, waker->count), its_ns = MIN(ns, waker->ns);

		put_sample(pprof, wait, waker->comm, its_count, its_ns);
		count -= its_count;
		ns -= its_ns;
	}
	if (count || ns)
		put_sample(pprof, wait, NULL, count, ns);
}

/* Stands for an empty stack, whose time some readers would drop. */
static void put_unknown_location(struct pprof *pprof)
{
	uint64_t function = function_id(pprof, "[unknown]", NULL);

	put_number(&pprof->message, LOCATION_ID, pprof->profile->frames.count + 1);
	put_number(&pprof->part, LINE_FUNCTION, function);
	nest(&pprof->message, LOCATION_LINE, &pprof->part);
	nest(&pprof->out, PROFILE_LOCATION, &pprof->message);
}

static struct error *write_gzip(const struct buffer *in, FILE *out)
{
	uint8_t chunk[1 << 14];
	z_stream stream = { .next_in = in->data };
	int status = deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS, 8,
				  Z_DEFAULT_STRATEGY);

	while (status == Z_OK) {
		size_t left = (size_t)(in->data + in->size - stream.next_in);

		stream.avail_in = (uInt)MIN(left, UINT_MAX);
		stream.next_out = chunk;
		stream.avail_out = sizeof(chunk);
		status = deflate(&stream, left <= UINT_MAX ? Z_FINISH : Z_NO_FLUSH);
		fwrite(chunk, 1, sizeof(chunk) - stream.avail_out, out);
	}
	deflateEnd(&stream);
	return status == Z_STREAM_END ? NULL : error_new("cannot compress: %s", zError(status));
}

static struct error *write_pprof(const struct profile *profile,
				 const struct format_options *options, FILE *out)
{
	__attribute__((cleanup(pprof_release))) struct pprof pprof = {
		.profile = profile,
		.located = calloc(profile->frames.count + 1, sizeof(bool)),
	};

	if (!pprof.located)
		return error_no_memory();
	put_header(&pprof);
	TRY(put_comments(&pprof, options->title));
	TRY(put_mappings(&pprof));
	put_unknown_location(&pprof);
	ARRAY_FOR_EACH(wait, profile->waits)
		put_wait(&pprof, *wait);
	TRY(buffer_check(&pprof.out));
	return write_gzip(&pprof.out, out);
}

const struct format format_pprof = {
	.by_thread = true,
	.addresses = true,
	.running = true,
	.write = write_pprof,
};
