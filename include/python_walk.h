/*
 * Finds a thread's CPython frames from nothing but its thread pointer, so that no process has to
 * be known beforehand. BPF runs this on the current task, and the recorder on one that still waits.
 *
 * The memory is untrusted: each step checks what it read, and a failed check gives no frames.
 *
 * The includer defines python_handle, PYTHON_STEP, PYTHON_BOUND and the four functions below. Older
 * kernels verify a function only once if it takes no pointer, so steps take a handle and keep
 * their state in the walk.
 */
#pragma once

#include <stdbool.h>

#include "offcpu_wire_python.h"
#include "python_layouts.h"

#define PYTHON_INLINE static inline __attribute__((always_inline))
#define PYTHON_SEEN_CODES 2048
/* Of each part of a code object this much is hashed, and of a name no more is kept. */
#define PYTHON_PART_SIZE 512
#define PYTHON_MAX_LINES_SIZE 16384
#define PYTHON_CODE_ROOM \
	(sizeof(struct wire_python_code) + WIRE_PYTHON_PARTS * (PYTHON_PART_SIZE + 8))
/* Each code object is copied to be hashed, so there is always room for one that is not kept. */
#define PYTHON_LAST_CODE_AT (WIRE_PYTHON_MAX_CODES_SIZE - 2 * PYTHON_CODE_ROOM)
#define PYTHON_FRAMES_A_BATCH 32

/*
 * From the thread pointer: glibc's first pairs of a key's count and value, musl's pointer to the
 * keys' values, and the static TLS.
 */
#if defined(__TARGET_ARCH_arm64) || defined(__aarch64__)
#define PYTHON_KEYS_AT (-0x700) /* the size of its struct pthread varies */
#define PYTHON_KEYS 32
#define PYTHON_TLS_AT 16
#define PYTHON_MUSL_KEYS_AT (-88)
#else
#define PYTHON_KEYS_AT 0x310
#define PYTHON_KEYS 16
#define PYTHON_MUSL_KEYS_AT 128
#define PYTHON_TLS_AT (-PYTHON_TLS_WORDS * 8LL)
#endif
#define PYTHON_TLS_WORDS 16
#define PYTHON_MAX_PTHREAD_SIZE 4096

/* The first bytes of a struct, as far as a layout's offsets reach. */
union python_fields {
	__u64 words[32];
	__s32 ints[64];
	__u8 bytes[256];
};

struct python_walk {
	__u64 thread_pointer;
	__u64 seed;  /* so that no process can foresee the keys of another's code */
	__u64 epoch; /* when it changes, every code object is sent again */
	__u32 layout;
	__u32 depth, max_depth;
	__u64 codes_size;
	__u64 state, interpreter, thread_id, code_type;
	__u64 frame, cframe; /* the next to be walked */
	__u64 holder_id;     /* the thread_id of the GIL's holder */
	__u64 hash, part_at, part_size;
	__u64 candidates[2 * PYTHON_KEYS];
	union python_fields of_state, of_frame, of_code, of_part;
	__u64 seen[PYTHON_SEEN_CODES];
};

/* These three may give NULL. The codes have WIRE_PYTHON_MAX_CODES_SIZE bytes. */
PYTHON_INLINE struct python_walk *python_walk_of(python_handle handle);
PYTHON_INLINE struct wire_python_stack *python_stack_of(python_handle handle);
PYTHON_INLINE __u8 *python_codes_of(python_handle handle);
PYTHON_INLINE bool python_read(python_handle handle, void *to, __u32 size, __u64 from);

enum python_progress {
	PYTHON_FAILED,
	PYTHON_MORE,
	PYTHON_DONE
};

PYTHON_INLINE const struct python_layout *python_layout_at(__u64 index)
{
	PYTHON_BOUND(index);
	if (index >= PYTHON_LAYOUTS)
		return 0;
	PYTHON_BOUND(index); /* or the address is worked out ahead of the check */
	return &python_layouts[index];
}

PYTHON_INLINE __u64 python_word(const union python_fields *fields, __u8 offset)
{
	return fields->words[offset / 8];
}

PYTHON_INLINE __u64 python_read_word(python_handle handle, __u64 from)
{
	__u64 word;

	return python_read(handle, &word, sizeof(word), from) ? word : 0;
}

PYTHON_INLINE __u64 python_mix(__u64 hash, __u64 word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 32;
}

/* From 3.14 the low bits say how the reference is counted. */
PYTHON_INLINE __u64 python_untag(__u64 reference)
{
	return reference & ~3ULL;
}

/* Puts the bytes of a string, or the first of a line table, at part_at, and adds them to the hash.
 */
PYTHON_STEP int python_take_part(python_handle handle, __u64 object, __u32 part)
{
	struct python_walk *walk = python_walk_of(handle);
	__u8 *codes = python_codes_of(handle);
	const struct python_layout *layout = walk ? python_layout_at(walk->layout) : 0;

	if (!codes || !layout)
		return 0;
	walk->part_size = 0;
	if (!python_read(handle, &walk->of_part, PYTHON_STRING_STATE_AT + 2, object + layout->head))
		return 0;

	__u64 length = python_word(&walk->of_part, PYTHON_LENGTH_AT);
	__u64 from = object + layout->head + PYTHON_BYTES_AT, width = 1;
	if (part != WIRE_PYTHON_LINES) {
		__u32 state = (__u32)walk->of_part.ints[PYTHON_STRING_STATE_AT / 4] >>
			      (layout->characters.state_shift & 7);
		bool compact = state & 0x20, ascii = state & 0x40;

		if (!compact)
			return 0;
		width = state >> 2 & 7;
		from = object + (ascii ? layout->characters.ascii : layout->characters.other);
	}

	__u64 size = length * width, at = walk->part_at;
	walk->hash = python_mix(walk->hash, size << 3 | width);
	if (size > PYTHON_PART_SIZE) {
		if (part == WIRE_PYTHON_FILE) /* its end says the most */
			from += size - PYTHON_PART_SIZE;
		walk->hash = python_mix(walk->hash, object);
		size = PYTHON_PART_SIZE;
	}
	PYTHON_BOUND(at);
	PYTHON_BOUND(size);
	if (at > WIRE_PYTHON_MAX_CODES_SIZE - PYTHON_PART_SIZE - 8 || size > PYTHON_PART_SIZE)
		return 0;

	__u64 *words = (__u64 *)(codes + (at & ~7ULL));
	words[size / 8] = 0;
	if (!python_read(handle, words, (__u32)size, from))
		return 0;
	walk->part_size = size;
	walk->part_at += (size + 7) & ~7ULL;
	return (int)width;
}

/* Hashes 64 bytes of a code object's copy. */
PYTHON_STEP int python_hash_block(python_handle handle, __u64 at)
{
	struct python_walk *walk = python_walk_of(handle);
	__u8 *codes = python_codes_of(handle);

	if (!walk || !codes || at > WIRE_PYTHON_MAX_CODES_SIZE - 64)
		return false;

	const __u64 *words = (const __u64 *)(codes + (at & ~7ULL));
	__u64 hash = walk->hash, end = walk->part_at;
	for (__u64 i = 0; i < 8 && at + i * 8 < end; i++)
		hash = python_mix(hash, words[i]);
	walk->hash = hash;
	return at + 64 < end;
}

/* Adds the rest of a line table whose beginning is the last part. Gives the size that it then has.
 */
PYTHON_STEP int python_take_long_lines(python_handle handle, __u64 object)
{
	struct python_walk *walk = python_walk_of(handle);
	__u8 *codes = python_codes_of(handle);

	if (!walk || !codes)
		return 0;

	__u64 rest = python_word(&walk->of_part, PYTHON_LENGTH_AT) - PYTHON_PART_SIZE;
	__u64 at = walk->part_at;
	if (rest > PYTHON_MAX_LINES_SIZE)
		rest = PYTHON_MAX_LINES_SIZE;
	if (at + rest > PYTHON_LAST_CODE_AT)
		return PYTHON_PART_SIZE;
	PYTHON_BOUND(at);
	PYTHON_BOUND(rest);
	if (at > PYTHON_LAST_CODE_AT || rest > PYTHON_MAX_LINES_SIZE ||
	    !python_read(handle, codes + at, (__u32)rest,
			 object + PYTHON_BYTES_AT + PYTHON_PART_SIZE))
		return PYTHON_PART_SIZE;
	walk->part_at += (rest + 7) & ~7ULL;
	return (int)(PYTHON_PART_SIZE + rest);
}

/* Leaves the key of `of_code` in the hash. Its copy is kept only if it has not been sent. */
PYTHON_STEP int python_take_code(python_handle handle)
{
	struct python_walk *walk = python_walk_of(handle);
	__u8 *codes = python_codes_of(handle);
	const struct python_layout *layout = walk ? python_layout_at(walk->layout) : 0;

	if (!codes || !layout)
		return false;

	__u64 at = walk->codes_size, lines = python_word(&walk->of_code, layout->code.lines);
	PYTHON_BOUND(at);
	if (at > WIRE_PYTHON_MAX_CODES_SIZE - PYTHON_CODE_ROOM)
		return false;

	struct wire_python_code *code = (struct wire_python_code *)(codes + (at & ~7ULL));
	code->first_line = walk->of_code.ints[layout->code.first_line / 4];
	walk->hash = python_mix(walk->seed + walk->layout, (__u64)code->first_line << 8);
	walk->part_at = at + sizeof(*code);
	code->widths[WIRE_PYTHON_NAME] = (__u8)python_take_part(
		handle, python_word(&walk->of_code, layout->code.name), WIRE_PYTHON_NAME);
	code->sizes[WIRE_PYTHON_NAME] = (__u16)walk->part_size;
	code->widths[WIRE_PYTHON_FILE] = (__u8)python_take_part(
		handle, python_word(&walk->of_code, layout->code.file), WIRE_PYTHON_FILE);
	code->sizes[WIRE_PYTHON_FILE] = (__u16)walk->part_size;
	code->widths[WIRE_PYTHON_LINES] = (__u8)python_take_part(handle, lines, WIRE_PYTHON_LINES);
	code->sizes[WIRE_PYTHON_LINES] = (__u16)walk->part_size;
	for (__u64 i = 0; i < WIRE_PYTHON_PARTS * PYTHON_PART_SIZE / 64; i++)
		if (!python_hash_block(handle, walk->codes_size + sizeof(*code) + i * 64))
			break;
	code->key = walk->hash = walk->hash | 1ULL << 63;

	__u64 *seen = &walk->seen[walk->hash % PYTHON_SEEN_CODES];
	if (*seen == walk->hash + walk->epoch || walk->codes_size > PYTHON_LAST_CODE_AT)
		return true;
	*seen = walk->hash + walk->epoch;
	if (walk->part_size == PYTHON_PART_SIZE)
		code->sizes[WIRE_PYTHON_LINES] =
			(__u16)python_take_long_lines(handle, lines + layout->head);
	code->lines_cut =
		code->sizes[WIRE_PYTHON_LINES] != python_word(&walk->of_part, PYTHON_LENGTH_AT);
	walk->codes_size = walk->part_at;
	return true;
}

PYTHON_INLINE __u64 python_bytecode(python_handle handle, const struct python_walk *walk,
				    const struct python_layout *layout, __u64 code)
{
	if (!layout->copies.index)
		return code + layout->code.size;

	/* The array begins with its length. */
	__u64 index = (__u32)walk->of_frame.ints[layout->copies.index / 4];
	return python_read_word(handle, python_word(&walk->of_code, layout->copies.array) +
						8 * (index + 1));
}

/* Fills in what `of_frame` runs, and where. */
PYTHON_INLINE bool python_describe(python_handle handle, struct python_walk *walk,
				   const struct python_layout *layout,
				   struct wire_python_frame *frame)
{
	__u64 code = python_untag(python_word(&walk->of_frame, layout->frame.code));

	if (!python_read(handle, &walk->of_code, layout->code.size, code) ||
	    python_word(&walk->of_code, layout->head + PYTHON_TYPE_AT) != walk->code_type)
		return false;
	if (layout->frame.object_size) {
		frame->instruction =
			(__s32)((__u32)walk->of_frame.ints[layout->frame.instruction / 4]
				<< (layout->frame.instruction_shift & 1));
	} else {
		/* Before its first instruction, it may point 2 bytes ahead of the bytecode. */
		__u64 offset = python_word(&walk->of_frame, layout->frame.instruction) -
			       python_bytecode(handle, walk, layout, code);

		if ((offset + 2) / 2 > python_word(&walk->of_code, layout->head + PYTHON_LENGTH_AT))
			return false;
		frame->instruction = (__s32)offset;
		if (frame->instruction >> 1 <
			    walk->of_code.ints[layout->code.first_traceable / 4] &&
		    walk->of_frame.bytes[layout->frame.owner] != PYTHON_OWNED_BY_GENERATOR)
			return true;
	}
	if (!python_take_code(handle))
		return false;
	frame->code = walk->hash;
	return true;
}

PYTHON_INLINE bool python_read_frame(python_handle handle, struct python_walk *walk,
				     const struct python_layout *layout, __u64 frame)
{
	__u8 size = layout->frame.owner ? layout->frame.owner + 1 : layout->frame.instruction + 4;

	return python_read(handle, &walk->of_frame, size, frame);
}

PYTHON_INLINE bool python_frame_is_of_c(const struct python_walk *walk,
					const struct python_layout *layout)
{
	return layout->frame.owner &&
	       walk->of_frame.bytes[layout->frame.owner] >= PYTHON_OWNED_BY_C;
}

/* Gives an enum python_progress, as the next two do. */
PYTHON_STEP int python_take_frame(python_handle handle)
{
	struct python_walk *walk = python_walk_of(handle);
	struct wire_python_stack *stack = python_stack_of(handle);
	const struct python_layout *layout = walk ? python_layout_at(walk->layout) : 0;

	if (!stack || !layout)
		return PYTHON_FAILED;

	__u64 depth = walk->depth;
	PYTHON_BOUND(depth);
	if (!walk->frame || depth >= sizeof(stack->frames) / sizeof(stack->frames[0]) ||
	    walk->depth >= walk->max_depth)
		return PYTHON_DONE;

	struct wire_python_frame *frame = &stack->frames[depth];
	*frame = (struct wire_python_frame){ 0 };
	if (!python_read_frame(handle, walk, layout, walk->frame))
		return PYTHON_FAILED;
	if (python_frame_is_of_c(walk, layout)) {
		frame->is_entry = true;
		frame->c_stack = walk->frame;
	} else if (!python_describe(handle, walk, layout, frame)) {
		return PYTHON_FAILED;
	} else if (layout->frame.object_size ||
		   (layout->frame.is_entry && walk->of_frame.bytes[layout->frame.is_entry])) {
		frame->is_entry = true;
		frame->c_stack = walk->cframe;
		if (walk->cframe)
			walk->cframe =
				python_read_word(handle, walk->cframe + layout->cframe.previous);
	}
	walk->frame = python_word(&walk->of_frame, layout->frame.previous);
	walk->depth++;
	return PYTHON_MORE;
}

/* Two short loops are far quicker to verify than one long one. */
PYTHON_STEP int python_take_batch(python_handle handle)
{
	int progress = PYTHON_MORE;

	for (int i = 0; i < PYTHON_FRAMES_A_BATCH && progress == PYTHON_MORE; i++)
		progress = python_take_frame(handle);
	return progress;
}

PYTHON_INLINE int python_take_frames(python_handle handle)
{
	int progress = PYTHON_MORE;

	for (int i = 0;
	     i < WIRE_PYTHON_MAX_FRAMES / PYTHON_FRAMES_A_BATCH && progress == PYTHON_MORE; i++)
		progress = python_take_batch(handle);
	return progress;
}

/* Starts at the innermost frame of `of_state`. */
PYTHON_INLINE void python_begin(python_handle handle, struct python_walk *walk,
				const struct python_layout *layout)
{
	walk->cframe =
		layout->state.cframe ? python_word(&walk->of_state, layout->state.cframe) : 0;
	walk->frame = layout->state.frame
			      ? python_word(&walk->of_state, layout->state.frame)
			      : python_read_word(handle, walk->cframe + layout->cframe.frame);
}

PYTHON_INLINE __u64 python_size_of_type(python_handle handle, __u64 type)
{
	return python_read_word(handle, type + PYTHON_BASIC_SIZE_AT);
}

/* A thread state proves itself: it names this thread, and its frame runs a code object. */
PYTHON_STEP int python_state_has_layout(python_handle handle, __u32 index)
{
	struct python_walk *walk = python_walk_of(handle);
	const struct python_layout *layout = python_layout_at(index);

	if (!walk || !layout)
		return false;
	walk->thread_id = python_word(&walk->of_state, layout->state.thread_id);
	if (walk->thread_pointer - walk->thread_id > PYTHON_MAX_PTHREAD_SIZE)
		return false;
	python_begin(handle, walk, layout);
	if (!python_read_frame(handle, walk, layout, walk->frame) ||
	    (python_frame_is_of_c(walk, layout) &&
	     !python_read_frame(handle, walk, layout,
				python_word(&walk->of_frame, layout->frame.previous))))
		return false;
	if (layout->frame.object_size &&
	    python_size_of_type(handle, python_word(&walk->of_frame, PYTHON_TYPE_AT)) !=
		    layout->frame.object_size)
		return false;
	walk->code_type = python_read_word(
		handle, python_untag(python_word(&walk->of_frame, layout->frame.code)) +
				layout->head + PYTHON_TYPE_AT);
	walk->layout = index;
	return python_size_of_type(handle, walk->code_type + layout->head) == layout->code.size;
}

PYTHON_INLINE bool python_read_state(python_handle handle, struct python_walk *walk, __u64 state)
{
	enum {
		SIZE = 184 /* the smallest release's has more */
	};

	return python_read(handle, &walk->of_state, SIZE, state);
}

/* Tries one of the candidates; `keyed` where they are pairs, of which a count in use is odd. */
PYTHON_STEP int python_is_state(python_handle handle, __u64 index, __u32 keyed)
{
	struct python_walk *walk = python_walk_of(handle);

	if (!walk || index >= 2 * PYTHON_KEYS)
		return false;
	walk->state = walk->candidates[index];
	if (walk->state < 4096 || walk->state % 8 ||
	    (keyed && (walk->candidates[index & ~1ULL] & ~0xfffeULL) != 1) ||
	    !python_read_state(handle, walk, walk->state))
		return false;
	for (__u32 layout = 0; layout < PYTHON_LAYOUTS; layout++)
		if (python_state_has_layout(handle, layout))
			return true;
	return false;
}

/* Up to 3.14 the state is the value of a pthread key. */
PYTHON_STEP int python_find_by_key(python_handle handle)
{
	struct python_walk *walk = python_walk_of(handle);

	if (!walk || !python_read(handle, walk->candidates, sizeof(walk->candidates),
				  walk->thread_pointer + PYTHON_KEYS_AT))
		return false;
	for (__u64 i = 0; i < PYTHON_KEYS; i++)
		if (python_is_state(handle, 2 * i + 1, true))
			return true;
	return false;
}

PYTHON_STEP int python_find_among(python_handle handle, __u64 words)
{
	struct python_walk *walk = python_walk_of(handle);

	if (!walk || !python_read(handle, walk->candidates, PYTHON_TLS_WORDS * 8, words))
		return false;
	for (__u64 i = 0; i < PYTHON_TLS_WORDS; i++)
		if (python_is_state(handle, i, false))
			return true;
	return false;
}

/* From 3.15 it is among the first thread-local variables. Nothing marks those, or musl's keys. */
PYTHON_INLINE bool python_find_unmarked(python_handle handle, __u64 thread_pointer)
{
	return python_find_among(handle, thread_pointer + PYTHON_TLS_AT) ||
	       python_find_among(handle,
				 python_read_word(handle, thread_pointer + PYTHON_MUSL_KEYS_AT));
}

/* Fills the stack and the codes, once a state has been found. */
PYTHON_STEP int python_take_stack(python_handle handle)
{
	struct python_walk *walk = python_walk_of(handle);
	struct wire_python_stack *stack = python_stack_of(handle);

	if (!walk || !stack)
		return false;
	walk->interpreter = python_word(&walk->of_state, PYTHON_INTERPRETER_AT);
	walk->depth = 0;
	walk->max_depth = WIRE_PYTHON_MAX_FRAMES;
	if (python_take_frames(handle) == PYTHON_FAILED)
		return false;
	stack->layout = (__u8)walk->layout;
	stack->cut = walk->frame != 0;
	stack->depth = (__u16)walk->depth;
	stack->waits_for_gil = false;
	stack->holder_depth = 0;
	stack->holder_tid = 0;
	return true;
}

/* The GIL proves itself too: its last holder is another thread of this interpreter. */
PYTHON_STEP int python_is_gil(python_handle handle, __u64 address)
{
	struct python_walk *walk = python_walk_of(handle);
	struct python_gil gil;

	return walk && python_read(handle, &gil, sizeof(gil), address) && gil.interval_us &&
	       gil.interval_us <= 0xffffffff && gil.locked <= 1 && gil.last_holder != walk->state &&
	       python_read_state(handle, walk, gil.last_holder) &&
	       python_word(&walk->of_state, PYTHON_INTERPRETER_AT) == walk->interpreter;
}

/* Adds the holder's frames where the futex is the GIL's. It may be running, so they may be none. */
PYTHON_STEP int python_take_holder(python_handle handle, __u64 futex)
{
	struct python_walk *walk = python_walk_of(handle);
	struct wire_python_stack *stack = python_stack_of(handle);
	const struct python_layout *layout = walk ? python_layout_at(walk->layout) : 0;
	__u64 gil = (futex & ~7ULL) - sizeof(struct python_gil);

	/* The futex is 40 bytes into a condition variable, and 32 from glibc 2.41. */
	if (!stack || !layout ||
	    (!python_is_gil(handle, gil - 40) && !python_is_gil(handle, gil - 32)))
		return false;
	stack->waits_for_gil = true;
	walk->holder_id = python_word(&walk->of_state, layout->state.thread_id);
	walk->max_depth = walk->depth + WIRE_PYTHON_MAX_HOLDER_FRAMES;
	python_begin(handle, walk, layout);
	if (python_take_frames(handle) != PYTHON_FAILED)
		stack->holder_depth = (__u16)(walk->depth - stack->depth);
	return true;
}

PYTHON_INLINE __u64 python_stack_size(const struct wire_python_stack *stack)
{
	return __builtin_offsetof(struct wire_python_stack, frames) +
	       ((__u64)stack->depth + stack->holder_depth) * sizeof(stack->frames[0]);
}
