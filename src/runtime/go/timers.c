#include "runtime/go/timers.h"

#define MAX_PROCESSORS 1024
#define PROCESSOR_WORDS 2048
#define CACHE_CAPACITY 128
#define MAX_TIMERS (1 << 24)
/* They are in a heap, whose first few may have been stopped or moved. */
#define MAX_READ_TIMERS 256
#define TIMER_WORDS 12
/* A heap's own record begins at most this far before its slice. */
#define HEAP_HEAD_SIZE 32

/* Words of a timer, which up to 1.22 begins with its processor. */
enum {
	OLD_WHEN = 1,
	OLD_ARGUMENT = 5,
	OLD_NEXT_WHEN = 7,
	OLD_STATUS = 8,
	STATUS_WAITING = 1,
	STATUS_MOVED_EARLIER = 7,
	STATUS_MOVED_LATER = 8,
};
/* Later it has its heap, this many words after these. */
enum {
	NEW_WHEN = 6,
	NEW_ARGUMENT = 2,
};

/* Words of a channel that may begin its queue of receivers, and of an entry there. */
enum {
	CHANNEL_FIRST_QUEUE = 7,
	CHANNEL_LAST_QUEUE = 8,
	WAITER_WORDS = 14,
	CONTEXT_WORDS = 6,
};

struct timer {
	uint64_t when_ns; /* 0 where it is stopped */
	uint64_t argument;
	uint64_t entry_size; /* in its heap */
};

/* False where it does not point back at the heap. */
static bool read_timer(struct go_process *process, uint64_t address, uint64_t processor,
		       uint64_t heap, struct timer *out)
{
	uint64_t words[TIMER_WORDS] = { 0 };

	target_read_now(&process->memory, address, words, sizeof(words));
	if (words[0] == processor) {
		uint32_t status = (uint32_t)words[OLD_STATUS];

		*out = (struct timer){ 0, words[OLD_ARGUMENT], GO_WORD };
		if (status == STATUS_WAITING)
			out->when_ns = words[OLD_WHEN];
		else if (status == STATUS_MOVED_EARLIER || status == STATUS_MOVED_LATER)
			out->when_ns = words[OLD_NEXT_WHEN];
		return true;
	}
	for (size_t i = NEW_WHEN; i < TIMER_WORDS; i++) {
		if (heap - words[i] <= HEAP_HEAD_SIZE) {
			*out = (struct timer){ words[i - NEW_WHEN], words[i - NEW_ARGUMENT],
					       2 * GO_WORD };
			return true;
		}
	}
	return false;
}

/* The offset of its heap, which can be told only while it has a timer; or 0. */
static uint64_t find_heap_in(struct go_process *process, uint64_t processor)
{
	uint64_t words[PROCESSOR_WORDS];
	size_t count = target_read_now(&process->memory, processor, words, sizeof(words)) / GO_WORD;

	for (size_t i = 0; i + GO_SLICE_WORDS <= count; i++) {
		struct go_slice heap = { words[i], words[i + 1], words[i + 2] };
		struct timer timer;

		if (go_slice_is_sound(heap, MAX_TIMERS) &&
		    read_timer(process, target_u64(&process->memory, heap.items), processor,
			       processor + i * GO_WORD, &timer))
			return i * GO_WORD;
	}
	return 0;
}

/* A processor keeps spare objects in a slice whose items come right after it. */
static bool has_own_cache(struct go_process *process, uint64_t processor)
{
	uint64_t words[PROCESSOR_WORDS];
	size_t count = target_read_now(&process->memory, processor, words, sizeof(words)) / GO_WORD;

	for (size_t i = 0; i + GO_SLICE_WORDS <= count; i++)
		if (words[i] == processor + (i + GO_SLICE_WORDS) * GO_WORD &&
		    words[i + 2] == CACHE_CAPACITY)
			return true;
	return false;
}

/* Each begins with its number. */
static bool holds_processors(struct go_process *process, struct go_slice slice)
{
	uint32_t number;

	for (uint64_t i = 0; i < slice.count; i++)
		if (!target_read(&process->memory, go_slice_item(process, slice, i), &number,
				 sizeof(number)) ||
		    number != i)
			return false;
	return has_own_cache(process, go_slice_item(process, slice, 0));
}

static const struct goroutine *receiver_of(struct go_process *process,
					   const struct goroutines *goroutines, uint64_t channel)
{
	for (uint64_t queue = CHANNEL_FIRST_QUEUE; queue <= CHANNEL_LAST_QUEUE; queue++) {
		uint64_t waiter[WAITER_WORDS] = { 0 };

		target_read_now(&process->memory,
				target_u64(&process->memory, channel + queue * GO_WORD), waiter,
				sizeof(waiter));
		for (size_t i = 1; i < WAITER_WORDS; i++)
			if (channel && waiter[i] == channel)
				return goroutines_find(goroutines, waiter[0]);
	}
	return NULL;
}

static const struct goroutine *
waiter_of_context(struct go_process *process, const struct goroutines *goroutines, uint64_t context)
{
	const struct goroutine *found = NULL;

	for (uint64_t i = 0; !found && i < CONTEXT_WORDS; i++)
		found = receiver_of(process, goroutines,
				    target_u64(&process->memory, context + i * GO_WORD));
	return found;
}

/* A context's timer runs a closure that holds only the context. In 1.20 that begins with another.
 */
static const struct goroutine *
waiter_of_closure(struct go_process *process, const struct goroutines *goroutines, uint64_t closure)
{
	uint64_t held = target_u64(&process->memory, closure + GO_WORD);
	const struct goroutine *found = receiver_of(process, goroutines, held);

	found = found ?: waiter_of_context(process, goroutines, held);
	return found ?: waiter_of_context(process, goroutines, target_u64(&process->memory, held));
}

/* The argument is the sleeper itself, a pointer to a descriptor, a channel or a function. */
static const struct goroutine *woken_by(struct go_process *process,
					const struct goroutines *goroutines, uint64_t argument)
{
	const struct goroutine *found = goroutines_find(goroutines, argument);

	found = found ?: goroutines_find_polled(goroutines, target_u64(&process->memory, argument));
	found = found ?: receiver_of(process, goroutines, argument);
	return found ?: waiter_of_closure(process, goroutines, argument);
}

static void find_earliest_of(struct go_process *process, uint64_t processor, struct timer *earliest)
{
	uint64_t address = processor + process->timers_offset;
	struct timer timer = { 0 };
	struct go_slice heap;

	if (!target_read(&process->memory, address, &heap, sizeof(heap)))
		return;
	for (uint64_t i = 0; i < heap.count && i < MAX_READ_TIMERS; i++) {
		if (!read_timer(process,
				target_u64(&process->memory, heap.items + i * timer.entry_size),
				processor, address, &timer))
			return;
		if (timer.when_ns && (!earliest->when_ns || timer.when_ns < earliest->when_ns))
			*earliest = timer;
	}
}

struct next_timer timers_find_next(struct go_process *process, const struct goroutines *goroutines)
{
	struct timer earliest = { 0 };
	struct go_slice all;

	if (!process->processors)
		process->processors = go_find_slice(process, MAX_PROCESSORS, holds_processors);
	if (!target_read(&process->memory, process->processors, &all, sizeof(all)))
		return (struct next_timer){ 0 };
	for (uint64_t i = 0; i < all.count && i < MAX_PROCESSORS; i++) {
		uint64_t processor = go_slice_item(process, all, i);

		if (!process->timers_offset)
			process->timers_offset = find_heap_in(process, processor);
		if (process->timers_offset)
			find_earliest_of(process, processor, &earliest);
	}

	const struct goroutine *woken = woken_by(process, goroutines, earliest.argument);
	return (struct next_timer){ earliest.when_ns, woken ? woken->address : 0 };
}
