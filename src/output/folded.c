/* One line a stack, as flame-graph tools read them. */
#include <inttypes.h>

#include "base/units.h"
#include "output/format.h"

/* A semicolon would start a frame. */
static void append_name(struct buffer *line, const char *name)
{
	size_t length = strlen(name);
	char *copy = buffer_extend(line, length);

	for (size_t i = 0; copy && i < length; i++)
		copy[i] = (char)(name[i] == ';' ? ':' : name[i]);
}

static void append_stack(struct buffer *line, const struct profile_wait *wait, bool with_host)
{
	if (with_host) {
		append_name(line, wait->host);
		buffer_u8(line, ':');
	}
	append_name(line, wait->comm);
	if (wait_flame_label(wait)) {
		buffer_u8(line, ';');
		append_name(line, wait_flame_label(wait));
	}
	for (size_t i = 0; i < wait->stack->depth; i++) {
		const struct profile_frame *frame = wait->stack->frames[i];

		buffer_u8(line, ';');
		append_name(line, frame->name);
		if (frame->kernel)
			buffer_put(line, "_[k]", strlen("_[k]"));
	}
}

static struct error *write_folded(const struct profile *profile,
				  UNUSED const struct format_options *options, FILE *out)
{
	AUTO_TABLE struct table lines = { 0 };
	AUTO_BUFFER struct buffer line = { 0 };
	bool several_hosts = profile_has_several_hosts(profile);

	/* Waits that differ only in what a line does not show are one line. */
	ARRAY_FOR_EACH(wait, profile->waits) {
		buffer_clear(&line);
		append_stack(&line, *wait, several_hosts);
		TRY(buffer_check(&line));

		uint64_t *ns = table_intern(&lines, line.data, line.size, sizeof(*ns), NULL);
		if (!ns)
			return error_no_memory();
		*ns += (*wait)->ns;
	}
	TABLE_FOR_EACH(uint64_t, ns, &lines)
		fprintf(out, "%s %" PRIu64 "\n", (const char *)table_key(ns, NULL),
			(*ns + NS_PER_US / 2) / NS_PER_US);
	return NULL;
}

const struct format format_folded = {
	.running = true,
	.ignores_idle = true,
	.write = write_folded,
};
