#include "runtime/go/goroutines.h"

#define FEWEST_GOROUTINES 4 /* the main one, and the collector's */
#define MAX_GOROUTINES (1 << 20)
/* More would take so long to read that the process would not hold still for it. */
#define MAX_READ_GOROUTINES 8192
#define GOROUTINE_MAX_FRAMES 256
#define MAX_KEPT_FRAMES 65536
#define MAX_STACK_WORDS 4096
/* The frames that wait on a descriptor have it among these. */
#define WORDS_WITH_DESCRIPTOR 32
/* Its second word is its number, its waiters come soon after, and its last is its own address. */
#define DESCRIPTOR_FIRST_WAITER 3
#define DESCRIPTOR_WAITER_WORDS 3
#define DESCRIPTOR_MAX_WORDS 48

/* How the runtime's `g` begins. */
struct goroutine_head {
	uint64_t stack_low, stack_high, unused[4], machine;
	uint64_t sp, pc, self, context;
	uint64_t others[3]; /* the frame pointer is the third, or from 1.25 on the second */
};

static bool read_head(struct go_process *process, uint64_t address, struct goroutine_head *out)
{
	return target_read_now(&process->memory, address, out, sizeof(*out)) == sizeof(*out) &&
	       out->self == address;
}

static bool holds_goroutines(struct go_process *process, struct go_slice slice)
{
	struct goroutine_head head;

	for (uint64_t i = 0; i < slice.count && i < FEWEST_GOROUTINES; i++)
		if (!read_head(process, go_slice_item(process, slice, i), &head))
			return false;
	return slice.count >= FEWEST_GOROUTINES;
}

static bool has_word(const uint64_t *words, size_t count, uint64_t word)
{
	for (size_t i = 0; i < count; i++)
		if (words[i] == word)
			return true;
	return false;
}

/* A stack also holds stale pointers, to other things that name its goroutine. */
static uint64_t find_poll_descriptor(struct go_process *process, uint64_t goroutine,
				     const uint64_t *stack, size_t count)
{
	for (size_t i = 0; i < count && i < WORDS_WITH_DESCRIPTOR; i++) {
		uint64_t words[DESCRIPTOR_MAX_WORDS] = { 0 };

		target_read_now(&process->memory, stack[i], words, sizeof(words));
		if (words[1] <= INT32_MAX &&
		    has_word(words + DESCRIPTOR_FIRST_WAITER, DESCRIPTOR_WAITER_WORDS, goroutine) &&
		    has_word(words, DESCRIPTOR_MAX_WORDS, stack[i]))
			return stack[i];
	}
	return 0;
}

static bool add_frame(struct go_process *process, struct goroutines *all,
		      struct goroutine *goroutine, uint64_t pc)
{
	if (goroutine->depth == GOROUTINE_MAX_FRAMES || !ARRAY_PUSH(all->frames, pc))
		return false;
	goroutine->depth++;
	goroutine->is_whole = go_is_at(process, LANDMARK_EXIT, pc);
	goroutine->is_test |= go_is_at(process, LANDMARK_RUN_TEST, pc);
	return true;
}

/* Go keeps frame pointers. On arm64 a frame's is just below its stack pointer. */
static bool read_parked(struct go_process *process, const struct goroutine_head *head, bool is_main,
			struct goroutines *all)
{
	uint64_t stack[MAX_STACK_WORDS], low = head->sp - GO_WORD;
	size_t count = target_read_now(&process->memory, low, stack,
				       MIN(sizeof(stack), head->stack_high - low)) /
		       GO_WORD;
	uint64_t fp = head->others[1] - low < count * GO_WORD ? head->others[1] : head->others[2];
	struct goroutine goroutine = { .address = head->self,
				       .first_frame = (uint32_t)all->frames.count,
				       .is_main = is_main };

	for (uint64_t pc = head->pc; add_frame(process, all, &goroutine, pc);) {
		uint64_t at = (fp - low) / GO_WORD;

		if (go_is_at(process, LANDMARK_AWAIT_POLL, pc))
			goroutine.poll_descriptor =
				find_poll_descriptor(process, head->self, stack, count);
		if (at + 1 >= count)
			break;
		pc = stack[at + 1];
		fp = stack[at] > fp ? stack[at] : 0;
	}
	return all->frames.count <= MAX_KEPT_FRAMES && ARRAY_PUSH(all->parked, goroutine);
}

enum goroutines_status goroutines_read(struct go_process *process, struct goroutines *out)
{
	struct go_slice all;

	if (!process->goroutines)
		process->goroutines = go_find_slice(process, MAX_GOROUTINES, holds_goroutines);
	if (!target_read(&process->memory, process->goroutines, &all, sizeof(all)))
		return GOROUTINES_NOT_FOUND;
	if (all.count > MAX_READ_GOROUTINES)
		return GOROUTINES_BUSY;
	for (uint64_t i = 0; i < all.count; i++) {
		struct goroutine_head head;

		if (!read_head(process, go_slice_item(process, all, i), &head))
			continue;
		if (head.machine && !head.sp)
			return GOROUTINES_BUSY;
		if (head.machine)
			out->one_holds_thread |= !go_is_at(process, LANDMARK_AWAIT_NOTE, head.pc) &&
						 !go_is_at(process, LANDMARK_EXIT, head.pc);
		else if (go_is_at(process, LANDMARK_PARK, head.pc) && head.stack_low < head.sp &&
			 head.sp < head.stack_high && !read_parked(process, &head, !i, out))
			return GOROUTINES_BUSY;
	}
	return GOROUTINES_READ;
}

const struct goroutine *goroutines_find(const struct goroutines *goroutines, uint64_t address)
{
	ARRAY_FOR_EACH(goroutine, goroutines->parked)
		if (goroutine->address == address)
			return goroutine;
	return NULL;
}

/* Newer releases move the pointer up, to fill the bits below it and its own zeros with a count. */
static bool stands_for(uint64_t data, uint64_t pointer)
{
	enum {
		MOVED_BY = 15, /* or, up to 1.24, by one more */
		MOST_ZEROS = 9
	};
	int zeros = MIN(__builtin_ctzll(pointer), MOST_ZEROS);

	return data == pointer || data >> (MOVED_BY + zeros) == pointer >> zeros ||
	       data >> (MOVED_BY + 1 + zeros) == pointer >> zeros;
}

const struct goroutine *goroutines_find_polled(const struct goroutines *goroutines, uint64_t data)
{
	const struct goroutine *found = NULL;

	ARRAY_FOR_EACH(goroutine, goroutines->parked) {
		if (!goroutine->poll_descriptor || !stands_for(data, goroutine->poll_descriptor))
			continue;
		if (found) /* a reader and a writer */
			return NULL;
		found = goroutine;
	}
	return found;
}

bool goroutines_copy(const struct goroutines *from, struct goroutines *to)
{
	to->parked.count = to->frames.count = 0;
	to->one_holds_thread = from->one_holds_thread;
	ARRAY_FOR_EACH(goroutine, from->parked)
		if (!ARRAY_PUSH(to->parked, *goroutine))
			return false;
	ARRAY_FOR_EACH(frame, from->frames)
		if (!ARRAY_PUSH(to->frames, *frame))
			return false;
	return true;
}

void goroutines_release(struct goroutines *goroutines)
{
	free(goroutines->parked.items);
	free(goroutines->frames.items);
	*goroutines = (struct goroutines){ 0 };
}
