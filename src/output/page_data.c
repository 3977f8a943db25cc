#include "output/page_data.h"

#include "output/phrase.h"
#include "profile/site.h"
#include "profile/stable_name.h"

/* More would slow the page down, and no timeline has the pixels for them. */
#define MAX_SPANS 200000

static struct error *put_frames(struct json *json, const struct profile *profile, bool stable)
{
	AUTO_BUFFER struct buffer name = { 0 };

	json_array(json, "frames");
	ARRAY_FOR_EACH(each, profile->frames) {
		name.size = 0;
		if (stable)
			stable_frame_name(&name, *each);
		json_array(json, NULL);
		json_string(json, NULL, stable ? buffer_string(&name) : (*each)->name);
		json_bool(json, NULL, (*each)->kernel);
		json_array_end(json);
	}
	json_array_end(json);
	return buffer_check(&name);
}

/* The user's frames: the site, and those of its callers that text views name. */
static bool is_own_frame(const struct profile_stack *stack, size_t site, size_t at)
{
	return site != NO_SITE &&
	       (at == site || (at < site && is_telling_caller(stack->frames[at], stack->site)));
}

static int compare_stacks(const void *left, const void *right)
{
	const struct profile_stack *a = *(const struct profile_stack *const *)left;
	const struct profile_stack *b = *(const struct profile_stack *const *)right;

	for (size_t i = 0; i < MIN(a->depth, b->depth); i++)
		if (a->frames[i] != b->frames[i])
			return COMPARE(a->frames[i]->index, b->frames[i]->index);
	return COMPARE(a->depth, b->depth);
}

/* Sorted, so that each leaves out the start that it shares with the one before. */
static struct error *put_stacks(struct page_words *words, const struct profile *profile)
{
	AUTO_ARRAY ARRAY(const struct profile_stack *) sorted = { 0 };
	const struct profile_stack *last = NULL;
	struct json *json = words->json;
	size_t last_site = NO_SITE;

	ARRAY_FOR_EACH(each, profile->stacks)
		if (!ARRAY_PUSH(sorted, *each))
			return error_no_memory();
	ARRAY_SORT(sorted, compare_stacks);

	json_array(json, "stacks");
	ARRAY_FOR_EACH(each, sorted) {
		const struct profile_stack *stack = *each;
		size_t site = stack_site_index(stack), shared = 0;

		while (last && shared < MIN(last->depth, stack->depth) &&
		       last->frames[shared] == stack->frames[shared] &&
		       is_own_frame(last, last_site, shared) == is_own_frame(stack, site, shared))
			shared++;
		json_array(json, NULL);
		json_number(json, NULL, stack->index);
		page_put_word(words, stack->source);
		json_number(json, NULL, shared);
		for (size_t i = shared; i < stack->depth; i++)
			json_number(json, NULL,
				    2 * stack->frames[i]->index + is_own_frame(stack, site, i));
		json_array_end(json);
		last = stack;
		last_site = site;
	}
	json_array_end(json);
	return NULL;
}

static void phrase_ending(struct buffer *out, const struct profile_process *process)
{
	if (process->exit.known && process->exit.signal)
		buffer_printf(out, "signal %d%s%s", process->exit.signal,
			      process->exit.killer_comm ? " from " : "",
			      process->exit.killer_comm ?: "");
	else if (process->exit.known)
		buffer_printf(out, "status %d", process->exit.status);
	else if (!process->exited)
		buffer_printf(out, "after the recording");
}

/* A process's first thread stands for it, and its other threads are among its children. */
static void put_thread(struct page_words *words, const struct profile *profile,
		       const struct profile_thread *thread, struct buffer *phrase)
{
	const struct profile_process *process = thread->process;
	bool first = thread == process->first_thread;
	const struct profile_process *above = first ? process->parent : process;
	struct json *json = words->json;

	page_put_word(words, first ? profile_process_label(process) : thread->comm);
	if (first && process->command)
		buffer_printf(phrase, "%s", process->command->group);
	else
		stable_thread_name(phrase, thread->comm);
	page_put_phrase(words, phrase);
	json_signed(json, NULL, (int32_t)thread->tid);
	json_signed(json, NULL, above ? (int64_t)above->first_thread->index : -1);
	json_number(json, NULL, thread->begin_ns);
	json_number(json, NULL, thread->end_ns - thread->begin_ns);
	json_number(json, NULL, first ? process->end_ns - thread->end_ns : 0);
	json_number(json, NULL, (unsigned)(first | profile_is_bystander(process) << 1));
	json_signed(json, NULL, thread->exact.known ? (int64_t)thread->exact.cpu_ns : -1);
	if (first)
		phrase_ending(phrase, process);
	page_put_phrase(words, phrase);
	page_put_word(words, process->directory);
	page_put_word(words, profile->sources.count > 1 ? thread->source->host : NULL);
}

/* What its command adds to its thread's name in a diff; may be nothing. */
static void phrase_group(struct buffer *out, struct match_basis basis,
			 const struct profile_wait *wait)
{
	if (basis.labels && wait->command && wait->command->group != wait->comm)
		stable_label(out, wait->command->group);
}

static void put_stable_names(struct page_words *words, struct match_basis basis,
			     const struct profile_wait *wait)
{
	AUTO_BUFFER struct buffer name = { 0 };

	stable_thread_name(&name, wait->comm);
	page_put_phrase(words, &name);
	phrase_group(&name, basis, wait);
	page_put_phrase(words, &name);
}

void page_data_put_wait(struct page_words *words, const struct profile_wait *wait, size_t group,
			const struct comparison *diff)
{
	struct json *json = words->json;

	if (diff) {
		put_stable_names(words, diff->basis, wait);
	} else {
		page_put_word(words, wait->comm);
		page_put_word(words, wait->command ? wait->command->label : NULL);
	}
	page_put_word(words, wait->test);
	page_put_word(words, wait->phase);
	page_put_word(words, wait->call);
	page_put_word(words, profile_wait_state(wait));
	page_put_word(words, reason_name(wait->reason));
	json_number(json, NULL, (unsigned)(wait->idle | wait->bystander << 1));
	json_signed(json, NULL, wait->stack ? (int64_t)wait->stack->index : -1);
	json_number(json, NULL, group);
	json_number(json, NULL, wait->ns);
	json_number(json, NULL, wait->runqueue_ns);
	json_number(json, NULL, wait->count);
	json_number(json, NULL, wait->ns - MIN(wait->longest_ns, wait->ns));
	json_number(json, NULL, wait->objects.count);
	ARRAY_FOR_EACH(share, wait->objects) {
		page_put_word(words, share->object->name);
		json_number(json, NULL, share->ns);
	}
	json_number(json, NULL, wait->wakers.count);
	ARRAY_FOR_EACH(waker, wait->wakers) {
		page_put_word(words, waker->comm);
		json_number(json, NULL, waker->stack->index);
		json_number(json, NULL, waker->ns);
	}
}

/* The rows of the text report. Fills row_of, which is by wait. */
static struct error *put_report_rows(struct page_words *words, const struct profile *profile,
				     size_t *row_of)
{
	AUTO_BUFFER struct buffer phrase = { 0 };
	AUTO_DIGEST struct digest digest;
	TRY(digest_make(profile, &digest));

	phrase_totals(&phrase, profile, &digest);
	json_string(words->json, "totals", buffer_string(&phrase));
	buffer_clear(&phrase);
	json_array(words->json, "rows");
	TABLE_FOR_EACH(struct row, row, &digest.rows) {
		phrase_row_name(&phrase, &digest, row);
		if (row->wait->test)
			buffer_printf(&phrase, ", for %s", row->wait->test);
		page_put_phrase(words, &phrase);
		phrase_row_place(&phrase, row, 0);
		page_put_phrase(words, &phrase);
	}
	json_array_end(words->json);
	for (size_t i = 0; i < profile->waits.count; i++)
		row_of[i] = digest.row_of[i]->index;
	return NULL;
}

/* "java Shop [pool-#], for CartTest.total", as far as both runs could say so. */
static void phrase_matched_name(struct buffer *out, struct match_basis basis,
				const struct profile_wait *wait)
{
	size_t start = out->size;

	phrase_group(out, basis, wait);
	if (out->size == start) {
		stable_thread_name(out, wait->comm);
	} else if (thread_has_own_name(wait)) {
		buffer_printf(out, " [");
		stable_thread_name(out, wait->comm);
		buffer_printf(out, "]");
	}
	if (basis.same_reasons && wait->test)
		buffer_printf(out, ", for %s", wait->test);
}

/*
 * The same for a diff, whose second run adds only the rows that the first lacks. A row's words are
 * parts of its key, so they hold for all of its waits, wherever their lines and addresses moved.
 */
static struct error *put_matched_rows(struct page_words *words, const struct profile *profile,
				      struct match_basis basis, size_t *row_of)
{
	AUTO_BUFFER struct buffer key = { 0 };

	json_array(words->json, "rows");
	ARRAY_FOR_EACH(each, profile->waits) {
		const struct profile_wait *wait = *each;
		const struct activity what = activity_of_wait(wait);
		bool added;

		match_key(&key, basis, MATCH_SITE, &what);
		buffer_u8(&key, wait->bystander);

		size_t name_at = key.size;
		phrase_matched_name(&key, basis, wait);
		buffer_u8(&key, 0);
		TRY(buffer_check(&key));

		size_t *row = table_intern(&words->rows, key.data, key.size, sizeof(*row), &added);
		if (!row)
			return error_no_memory();
		if (added) {
			*row = table_count(&words->rows) - 1;
			page_put_word(words, (const char *)key.data + name_at);
			page_put_word(words, match_key_site(key.data));
		}
		row_of[wait->index] = *row;
	}
	json_array_end(words->json);
	return NULL;
}

static struct error *put_rows_and_waits(struct page_words *words, const struct profile *profile,
					const struct comparison *diff)
{
	AUTO_FREE size_t *row_of = calloc(profile->waits.count + 1, sizeof(*row_of));

	if (!row_of)
		return error_no_memory();
	TRY(diff ? put_matched_rows(words, profile, diff->basis, row_of)
		 : put_report_rows(words, profile, row_of));
	json_array(words->json, "waits");
	ARRAY_FOR_EACH(wait, profile->waits)
		page_data_put_wait(words, *wait, row_of[(*wait)->index], diff);
	json_array_end(words->json);
	return NULL;
}

static size_t spans_from(const struct profile *profile, uint64_t least_ns)
{
	size_t count = 0;

	ARRAY_FOR_EACH(span, profile->spans)
		count += span->weight_ns >= least_ns;
	return count;
}

static void put_span(struct page_words *words, const struct profile_span *span)
{
	const struct span_detail *detail = span->detail;
	struct json *json = words->json;

	json_number(json, NULL, span->wait->index);
	json_number(json, NULL, span->thread->index);
	json_number(json, NULL, span->begin_ns);
	json_number(json, NULL, span->end_ns - span->begin_ns);
	json_number(json, NULL, span->end_ns - span->woken_ns);
	json_number(json, NULL,
		    detail->flags & WAIT_SAMPLED || span->wait->reason == REASON_CPU
			    ? span->weight_ns
			    : 0);
	page_put_word(words, detail->object ? detail->object->name : NULL);
	page_put_word(words, detail->waker_comm);
	json_signed(json, NULL, span->waker ? (int64_t)span->waker->index : -1);
	json_signed(json, NULL, detail->waker_stack ? (int64_t)detail->waker_stack->index : -1);
}

static void put_timeline(struct page_words *words, const struct profile *profile, bool empty)
{
	AUTO_BUFFER struct buffer phrase = { 0 };
	struct json *json = words->json;
	uint64_t least_ns = 0, kept_ns = 0;
	bool has_all_waits = !profile->filtered;

	while (least_ns < UINT64_MAX / 2 && spans_from(profile, least_ns) > MAX_SPANS)
		least_ns += least_ns / 2 + NS_PER_US;
	json_array(json, "threads");
	for (size_t i = 0; !empty && i < profile->threads.count; i++)
		put_thread(words, profile, profile->threads.items[i], &phrase);
	json_array_end(json);
	json_array(json, "spans");
	ARRAY_FOR_EACH(span, profile->spans) {
		if (empty || span->weight_ns < least_ns)
			continue;
		put_span(words, span);
		kept_ns += span->weight_ns;
	}
	json_array_end(json);

	uint64_t all_ns = profile->off_cpu_ns + profile->running_ns;
	json_number(json, "notOnTimeline", all_ns - MIN(kept_ns, all_ns));
	ARRAY_FOR_EACH(source, profile->sources)
		has_all_waits &= (*source)->ours && (*source)->states == ALL_WAIT_STATES;
	json_bool(json, "runsBetweenWaits", has_all_waits);
}

static void put_phases(struct page_words *words, const struct profile_source *source)
{
	ARRAY_FOR_EACH(phase, source->phases) {
		json_array(words->json, NULL);
		page_put_word(words, phase->name);
		json_number(words->json, NULL, phase->begin_ns);
		json_number(words->json, NULL, profile_phase_end(source, phase));
		json_array_end(words->json);
	}
}

/* As the recorder counted it, so no filter can narrow it. */
static uint64_t counted_running_ns(const struct profile *profile)
{
	uint64_t ns = 0;

	ARRAY_FOR_EACH(thread, profile->threads)
		ns += profile_is_bystander((*thread)->process) ? 0 : (*thread)->exact.cpu_ns;
	return profile->filtered ? 0 : ns;
}

struct error *page_data_put_run(struct page_words *words, const struct profile *profile,
				const struct comparison *diff)
{
	struct json *json = words->json;

	json_number(json, "duration", profile->duration_ns);
	json_number(json, "cpus",
		    profile->sources.count == 1 ? profile->sources.items[0]->cpus.allowed : 0);
	json_number(json, "running", counted_running_ns(profile));
	TRY(put_frames(json, profile, diff));
	TRY(put_stacks(words, profile));
	TRY(put_rows_and_waits(words, profile, diff));
	put_timeline(words, profile, diff);
	json_array(json, "phases");
	if (profile->sources.count == 1)
		put_phases(words, profile->sources.items[0]);
	json_array_end(json);
	return NULL;
}
