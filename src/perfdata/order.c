/*
 * A producer drains each CPU's ring in turn, then ends the round. So once a round has ended, no
 * record can come that is older than the newest one of the round before.
 */
#include "perfdata/order.h"

#include "base/units.h"
#include "perfdata/event.h"
#include "perfdata/limits.h"
#include "perfdata/sorter.h"

/* A larger payload goes ahead rather than be copied. */
#define MAX_QUEUED_PAYLOAD MIB

static const struct rank last_rank = { UINT64_MAX, UINT64_MAX };

struct order {
	struct tool tool;
	struct sorter *current; /* the one with an open run, if any */
	struct sorter strict;	/* go out in the order of their ranks */
	struct sorter loose;	/* go out between those, in the order that they came */
	struct sorter untimed;
	bool has_loose;
	ARRAY(struct run) batch;
	uint64_t serial, newest_time, safe_time;
	size_t byte_limit;
};

/* Passes on the run's records up to that time, and gives the run back. */
static struct error *pass_run(struct order *order, struct sorter *sorter, struct run run,
			      uint64_t last_time)
{
	struct tool *delegate = order->tool.delegate;

	for (struct record rec; run_peek(&run, last_time, &rec); run_advance(&run, &rec)) {
		struct error *err = delegate->record(delegate, &rec);

		if (err)
			return record_blame(err, rec.offset);
	}
	sorter_put_back(sorter, run);
	return NULL;
}

static struct error *pass_untimed_before(struct order *order, uint64_t serial)
{
	struct sorter *sorter = &order->untimed;

	while (sorter_first(sorter) && sorter_first(sorter)->rank.serial < serial)
		TRY(pass_run(order, sorter, sorter_pop(sorter), UINT64_MAX));
	return NULL;
}

/* The last time at which a record of the run comes before the bound. Its first one does. */
static uint64_t time_before(const struct run *run, struct rank bound)
{
	return run->rank.serial < bound.serial ? bound.time : bound.time - 1;
}

static struct rank first_rank(const struct sorter *sorter)
{
	return sorter_first(sorter) ? sorter_first(sorter)->rank : last_rank;
}

static int compare_serials(const void *a, const void *b)
{
	return COMPARE(((const struct run *)a)->rank.serial, ((const struct run *)b)->rank.serial);
}

/*
 * Passes on the loose records that come before the bound, in the order that they came. It stops at
 * one newer than safe_time, which a strict record that is yet to arrive could precede.
 */
static struct error *pass_loose(struct order *order, struct rank bound, uint64_t safe_time)
{
	struct sorter *sorter = &order->loose;
	bool stopped = false;

	order->batch.count = 0;
	while (rank_before(first_rank(sorter), bound))
		if (!ARRAY_PUSH(order->batch, sorter_pop(sorter)))
			return error_no_memory();
	ARRAY_SORT(order->batch, compare_serials);
	ARRAY_FOR_EACH(run, order->batch) {
		uint64_t last_time = time_before(run, bound);

		if (stopped || run->rank.time > safe_time) {
			stopped = true;
			sorter_put_back(sorter, *run);
			continue;
		}
		stopped = MIN(run->last_time, last_time) > safe_time;
		TRY(pass_untimed_before(order, run->rank.serial));
		TRY(pass_run(order, sorter, *run, MIN(last_time, safe_time)));
	}
	return NULL;
}

static void close_run(struct order *order)
{
	if (order->current)
		sorter_close(TAKE(order->current));
}

static uint64_t first_serial(const struct sorter *sorter)
{
	uint64_t serial = UINT64_MAX;

	for (size_t i = 0; i < sorter->heap.count; i++)
		serial = MIN(serial, sorter->heap.items[i].rank.serial);
	return serial;
}

static struct error *pass_up_to(struct order *order, uint64_t safe_time)
{
	struct sorter *strict = &order->strict, *loose = &order->loose;

	close_run(order);
	while (sorter_first(strict) && first_rank(strict).time <= safe_time) {
		TRY(pass_loose(order, first_rank(strict), safe_time));

		struct run run = sorter_pop(strict);
		uint64_t last_time = MIN(time_before(&run, first_rank(strict)),
					 time_before(&run, first_rank(loose)));
		TRY(pass_untimed_before(order, run.rank.serial));
		TRY(pass_run(order, strict, run, MIN(last_time, safe_time)));
	}
	TRY(pass_loose(order, first_rank(strict), safe_time));
	return pass_untimed_before(order, MIN(first_serial(strict), first_serial(loose)));
}

static size_t held_bytes(const struct order *order)
{
	return order->strict.bytes + order->loose.bytes + order->untimed.bytes;
}

/* Frees a quarter at a time, since each pass looks at every run. */
static struct error *make_room(struct order *order)
{
	if (held_bytes(order) <= order->byte_limit)
		return NULL;
	close_run(order);
	for (size_t share = 4; held_bytes(order) > order->byte_limit / 4 * 3; share /= 2)
		TRY(pass_up_to(order, share ? MAX(sorter_time_to_free(&order->strict, share),
						  sorter_time_to_free(&order->loose, share))
					    : UINT64_MAX));
	return NULL;
}

static __attribute__((noinline)) struct error *
hold_in_new_run(struct order *order, struct sorter *sorter, const struct record *rec)
{
	close_run(order);
	TRY(sorter_open(sorter, rec, order->serial++));
	order->current = sorter;
	sorter_append(sorter, rec);
	return make_room(order);
}

static inline struct error *hold(struct order *order, struct sorter *sorter,
				 const struct record *rec)
{
	if (!sorter_continues(sorter, rec))
		return hold_in_new_run(order, sorter, rec);
	sorter_append(sorter, rec);
	return NULL;
}

static bool changes_machine(uint32_t type)
{
	return type == PERF_RECORD_MMAP || type == PERF_RECORD_MMAP2 || type == PERF_RECORD_COMM ||
	       type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT;
}

/* A time of 0 says what ran before the recording; `perf record --overwrite` says it last. */
static bool precedes_all(const struct record *rec)
{
	if (changes_machine(rec->type))
		return rec->event && rec->event->attr.sample_id_all;
	return rec->type == RECORD_ATTR || rec->type == RECORD_FEATURE;
}

static __attribute__((noinline)) struct error *take_untimed(struct order *order,
							    const struct record *rec)
{
	struct record timeless = *rec;

	timeless.time = 0;
	if (!held_bytes(order) || precedes_all(rec) || rec->payload_size > MAX_QUEUED_PAYLOAD)
		return tool_pass(&order->tool, rec);
	return hold(order, &order->untimed, &timeless);
}

static __attribute__((noinline)) struct error *end_round(struct order *order,
							 const struct record *rec)
{
	uint64_t safe_time = order->safe_time;

	order->byte_limit = LIMIT_ORDER_BYTES_IN_ROUNDS;
	order->safe_time = order->newest_time;
	TRY(pass_up_to(order, safe_time));
	return take_untimed(order, rec);
}

static struct error *order_record(struct tool *self, const struct record *rec)
{
	struct order *order = container_of(self, struct order, tool);

	if (rec->type == RECORD_FINISHED_ROUND)
		return end_round(order, rec);
	if (!rec->time || rec->time == UINT64_MAX)
		return take_untimed(order, rec);
	order->newest_time = MAX(order->newest_time, last_time_of(rec));
	return hold(order,
		    order->has_loose && !changes_machine(rec->type) ? &order->loose
								    : &order->strict,
		    rec);
}

static struct error *order_finish(struct tool *self)
{
	TRY(pass_up_to(container_of(self, struct order, tool), UINT64_MAX));
	return tool_finish_delegate(self);
}

static void order_destroy(struct tool *self)
{
	struct order *order = container_of(self, struct order, tool);

	tool_destroy(self->delegate);
	sorter_release(&order->strict);
	sorter_release(&order->loose);
	sorter_release(&order->untimed);
	free(order->batch.items);
	free(order);
}

static struct error *push(struct tool **chain, bool has_loose)
{
	struct order *order = malloc(sizeof(*order));

	if (!order)
		return error_no_memory();
	*order = (struct order){
		.tool = { order_record, order_finish, order_destroy, NULL },
		.has_loose = has_loose,
		.byte_limit = LIMIT_ORDER_BYTES,
	};
	tool_push(chain, &order->tool);
	return NULL;
}

struct error *order_tool_push(struct tool **chain)
{
	return push(chain, false);
}

struct error *loose_order_tool_push(struct tool **chain)
{
	return push(chain, true);
}
