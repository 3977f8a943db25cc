#include "analysis/digest.h"

#include "profile/stable_name.h"

#define ROWS_FOR_EACH_SECTION 2
#define SLIGHT_PART 200 /* of a section: a row this small is listed only on request */
/* A wait of this part of the largest sleep is listed before it. */
#define SLEEP_DISCOUNT 20

const char *section_title(enum section section)
{
	static const char *const titles[SECTION_COUNT] = {
		[SECTION_WAITS] = "Waiting",   [SECTION_SLEEPS] = "Asleep by choice",
		[SECTION_RUNNING] = "Running", [SECTION_BYSTANDERS] = "Other processes",
		[SECTION_IDLE] = "Idle",
	};

	return titles[section];
}

static enum section section_of(const struct profile_wait *wait)
{
	if (wait->idle)
		return SECTION_IDLE;
	if (wait->reason == REASON_CPU)
		return SECTION_RUNNING;
	return wait->bystander ? SECTION_BYSTANDERS : SECTION_WAITS;
}

/* By name, so that two builds of one function are one site. */
static uint64_t site_key(const struct profile_stack *stack)
{
	return stack->site ? (uintptr_t)stack->site->name : 0;
}

/* Adds the time that a row spent under one name, or under none, and keeps the largest. */
static struct error *add_part(struct table *sums, struct row_part *largest, const char *name,
			      uint64_t ns)
{
	const void *key[] = { largest, name };
	bool added;
	uint64_t *sum = table_intern(sums, key, sizeof(key), sizeof(*sum), &added);

	if (!sum)
		return error_no_memory();
	*sum += ns;
	largest->among += added;
	if (*sum > largest->ns || largest->among == 1) {
		largest->name = name;
		largest->ns = *sum;
	}
	return NULL;
}

static struct error *add_object(struct table *places, struct row *row,
				const struct object_share *share)
{
	const void *key[] = { &row->objects, share->object->name };
	bool added;
	size_t *place = table_intern(places, key, sizeof(key), sizeof(*place), &added);

	if (!place ||
	    (added && !ARRAY_PUSH(row->objects, (struct object_share){ .object = share->object })))
		return error_no_memory();
	if (added)
		*place = row->objects.count - 1;
	row->objects.items[*place].ns += share->ns;
	return NULL;
}

static struct error *add_wakers(struct table *sums, struct row *row,
				const struct profile_wait *wait)
{
	ARRAY_FOR_EACH(waker, wait->wakers) {
		bool is_task = waker->kind == WAKER_TASK;
		const uint64_t key[] = { (uintptr_t)row, (uintptr_t)waker->comm,
					 is_task ? site_key(waker->stack) : 0 };
		uint64_t *ns = table_intern(sums, key, sizeof(key), sizeof(*ns), NULL);

		if (!ns)
			return error_no_memory();
		*ns += waker->ns;
		if (*ns > row->waker_ns) {
			row->waker = waker;
			row->waker_ns = *ns;
		}
	}
	return NULL;
}

static void put_text(struct buffer *key, const char *text)
{
	buffer_put(key, text ?: "", strlen(text ?: "") + 1);
}

static void put_place(struct buffer *key, const struct profile_stack *stack, bool running)
{
	const struct profile_frame *site = stack->site;

	if (!running) {
		put_text(key, site ? site->name : NULL);
		put_text(key, stack->source);
	} else if (site) {
		/* Running time is spread over many lines, and addresses without a name. */
		put_text(key, site->named || !site->file ? site->name : site->file->path);
	} else if (stack->depth) {
		put_text(key, stack->frames[stack->depth - 1]->name);
	}
}

static void make_key(struct buffer *key, const struct profile_wait *wait)
{
	/* For a moment after its exec, a process has its name but no label. */
	bool has_group = wait->command && wait->command->group != wait->comm;

	buffer_clear(key);
	buffer_u8(key, (uint8_t)section_of(wait));
	buffer_u8(key, (uint8_t)wait->reason);
	put_text(key, wait->host);
	stable_thread_name(key, wait->comm);
	buffer_u8(key, 0);
	put_text(key, has_group ? wait->command->group : NULL);
	put_text(key, wait->test);
	if (reason_has_place(wait->reason))
		put_place(key, wait->stack, wait->reason == REASON_CPU);
}

static struct error *add_wait(struct digest *digest, struct table *sums, struct buffer *key,
			      const struct profile_wait *wait)
{
	struct digest_section *section = &digest->sections[section_of(wait)];
	bool added;

	make_key(key, wait);
	TRY(buffer_check(key));

	struct row *row = table_intern(&digest->rows, key->data, key->size, sizeof(*row), &added);
	if (!row || (added && !ARRAY_PUSH(section->rows, row)))
		return error_no_memory();
	if (added)
		row->index = table_count(&digest->rows) - 1;
	digest->row_of[wait->index] = row;
	digest->has_labels |= wait->command != NULL;
	row->several_comms |= row->wait && row->wait->comm != wait->comm;
	row->wait = row->wait ?: wait;
	row->ns += wait->ns;
	row->runqueue_ns += wait->runqueue_ns;
	row->count += wait->count;
	row->longest_ns = MAX(row->longest_ns, wait->longest_ns);
	section->ns += wait->ns;
	section->runqueue_ns += wait->runqueue_ns;
	if (wait->command)
		TRY(add_part(sums, &row->label, wait->command->label, wait->ns));
	TRY(add_part(sums, &row->call, wait->call, wait->ns));
	ARRAY_FOR_EACH(share, wait->objects)
		TRY(add_object(sums, row, share));
	return add_wakers(sums, row, wait);
}

static int compare_objects(const void *left, const void *right)
{
	return COMPARE(((const struct object_share *)right)->ns,
		       ((const struct object_share *)left)->ns);
}

static int compare_rows(const void *left, const void *right)
{
	const struct row *a = *(struct row *const *)left, *b = *(struct row *const *)right;

	return COMPARE(b->ns, a->ns) ?: COMPARE(a->wait->index, b->wait->index);
}

/* What waits on a pipe or in poll mostly waits for a sleeper, or is a sleep itself. */
static bool says_little(const struct row *row)
{
	return row->wait->reason == REASON_PIPE || row->wait->reason == REASON_POLL ||
	       row->runqueue_ns > row->ns / 2;
}

static bool sleeps_hide_a_wait(const struct digest_section *waits)
{
	uint64_t sleep_ns = 0;

	ARRAY_FOR_EACH(entry, waits->rows) {
		const struct row *row = *entry;

		if (row->wait->reason == REASON_SLEEP)
			sleep_ns = MAX(sleep_ns, row->ns);
		else if (!says_little(row))
			return sleep_ns && row->ns >= sleep_ns / SLEEP_DISCOUNT;
	}
	return false;
}

static struct error *set_sleeps_apart(struct digest_section *waits, struct digest_section *sleeps)
{
	size_t kept = 0;

	ARRAY_FOR_EACH(entry, waits->rows) {
		struct row *row = *entry;

		if (row->wait->reason != REASON_SLEEP) {
			waits->rows.items[kept++] = row;
			continue;
		}
		if (!ARRAY_PUSH(sleeps->rows, row))
			return error_no_memory();
		sleeps->ns += row->ns;
		sleeps->runqueue_ns += row->runqueue_ns;
	}
	waits->rows.count = kept;
	waits->ns -= sleeps->ns;
	waits->runqueue_ns -= sleeps->runqueue_ns;
	return NULL;
}

struct error *digest_make(const struct profile *profile, struct digest *out)
{
	AUTO_TABLE struct table sums = { 0 };
	AUTO_BUFFER struct buffer key = { 0 };

	*out = (struct digest){ .several_hosts = profile_has_several_hosts(profile),
				.row_of = calloc(profile->waits.count + 1, sizeof(struct row *)) };
	if (!out->row_of)
		return error_no_memory();
	ARRAY_FOR_EACH(wait, profile->waits)
		TRY(add_wait(out, &sums, &key, *wait));
	TABLE_FOR_EACH(struct row, row, &out->rows)
		ARRAY_SORT(row->objects, compare_objects);
	for (size_t i = 0; i < SECTION_COUNT; i++)
		ARRAY_SORT(out->sections[i].rows, compare_rows);
	if (!sleeps_hide_a_wait(&out->sections[SECTION_WAITS]))
		return NULL;
	return set_sleeps_apart(&out->sections[SECTION_WAITS], &out->sections[SECTION_SLEEPS]);
}

void digest_allot_each(struct digest *digest, size_t rows)
{
	for (size_t i = 0; i < SECTION_COUNT; i++)
		digest->sections[i].shown = MIN(digest->sections[i].rows.count, rows);
}

static uint64_t next_row_ns(const struct digest_section *section)
{
	return section->shown < section->rows.count ? section->rows.items[section->shown]->ns : 0;
}

void digest_allot(struct digest *digest, size_t rows)
{
	digest_allot_each(digest, ROWS_FOR_EACH_SECTION);
	for (size_t i = 0; i < SECTION_COUNT; i++)
		rows -= MIN(rows, digest->sections[i].shown);
	for (size_t i = 0; i < SECTION_COUNT; i++) {
		struct digest_section *section = &digest->sections[i];
		struct digest_section *sleeps = &digest->sections[SECTION_SLEEPS];

		/* Sleeps were set apart so as to hide no wait, and not to be hidden themselves. */
		for (; rows && next_row_ns(section) > section->ns / SLIGHT_PART; rows--)
			if (i == SECTION_WAITS && next_row_ns(sleeps) > next_row_ns(section))
				sleeps->shown++;
			else
				section->shown++;
		if (section->shown + 1 == section->rows.count) /* as short as "1 more" */
			section->shown++;
	}
}

void digest_allot_summary(struct digest *digest, size_t rows)
{
	struct digest_section *sections = digest->sections;

	for (size_t given = 0; given < rows; given++) {
		enum section next = 0;

		while (next < SECTION_COUNT && !next_row_ns(&sections[next]))
			next++;
		if (next == SECTION_COUNT || (next == SECTION_IDLE && given > sections[next].shown))
			return;
		if (given && next == SECTION_WAITS &&
		    next_row_ns(&sections[SECTION_SLEEPS]) > next_row_ns(&sections[next]))
			next = SECTION_SLEEPS;
		sections[next].shown++;
	}
}

void digest_release(struct digest *digest)
{
	for (size_t i = 0; i < SECTION_COUNT; i++)
		free(digest->sections[i].rows.items);
	TABLE_FOR_EACH(struct row, row, &digest->rows)
		free(row->objects.items);
	table_release(&digest->rows);
	free(digest->row_of);
}
