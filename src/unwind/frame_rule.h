/* How to get from one frame's registers to its caller's. Registers have their DWARF numbers. */
#pragma once

#include <elfutils/libdw.h>

#include "perfdata/sample.h"

#define MAX_REGISTERS 33
/* As a base: the canonical frame address, which is the caller's stack pointer. */
#define BASE_CFA MAX_REGISTERS

enum value_kind {
	VALUE_SUM,	  /* base + offset */
	VALUE_LOAD,	  /* the word at base + offset */
	VALUE_EXPRESSION, /* what the operations compute */
	VALUE_LOAD_EXPRESSION,
};

struct value_rule {
	uint16_t target, kind, base, op_count;
	union {
		int64_t offset;
		const Dwarf_Op *ops;
	};
};

enum frame_rule_kind {
	FRAME_UNKNOWN, /* only a frame pointer can lead on */
	FRAME_CALLED,
	FRAME_SIGNAL, /* what comes next was interrupted, and made no call */
	FRAME_OUTERMOST,
};

struct frame_rule {
	enum frame_rule_kind kind;
	/* Worked out from machine code. It knows of few registers, and its result is checked. */
	bool derived;
	bool switches_stack;   /* Go's way from a goroutine to its thread's own stack */
	bool has_frame_record; /* the frame pointer points at the caller's fp and pc */
	uint8_t return_register;
	struct value_rule cfa;
	size_t count;
	struct value_rule *saved; /* registers that are not here keep their values */
};

/* Adds a register that is stored at base + offset. `saved` must have room. */
static inline void frame_rule_save(struct frame_rule *rule, unsigned target, unsigned base,
				   int64_t offset)
{
	rule->saved[rule->count++] = (struct value_rule){ .target = (uint16_t)target,
							  .kind = VALUE_LOAD,
							  .base = (uint16_t)base,
							  .offset = offset };
}

/* Where a register is stored, from the CFA. False where it is not, or elsewhere. */
static inline bool frame_rule_slot(const struct frame_rule *rule, unsigned target, int64_t *offset)
{
	for (size_t i = 0; i < rule->count; i++) {
		const struct value_rule *saved = &rule->saved[i];

		if (saved->target == target && saved->kind == VALUE_LOAD &&
		    saved->base == BASE_CFA) {
			*offset = saved->offset;
			return true;
		}
	}
	return false;
}

static inline struct value_rule value_rule_sum(unsigned base, int64_t offset)
{
	return (struct value_rule){ .kind = VALUE_SUM, .base = (uint16_t)base, .offset = offset };
}

struct registers {
	uint64_t known; /* a bit for each */
	uint64_t values[MAX_REGISTERS + 1];
};

static inline bool registers_get(const struct registers *registers, uint64_t number, uint64_t *out)
{
	if (number > BASE_CFA || !(registers->known >> number & 1))
		return false;
	*out = registers->values[number];
	return true;
}

static inline bool registers_hold(const struct registers *registers, unsigned number,
				  uint64_t value)
{
	return (registers->known >> number & 1) && registers->values[number] == value;
}

static inline void registers_set(struct registers *registers, unsigned number, uint64_t value)
{
	registers->values[number] = value;
	registers->known |= UINT64_C(1) << number;
}

static inline void registers_forget(struct registers *registers, unsigned number)
{
	registers->known &= ~(UINT64_C(1) << number);
}

/* The copy of a stack, from its stack pointer up. */
struct stack_dump {
	uint64_t address;
	struct span bytes;
	bool swap;
	/* Of a stack that the thread has left for this one, or of this one's far end; or NULL. */
	const struct stack_dump *second;
};

static inline bool stack_dump_read(const struct stack_dump *dump, uint64_t address, uint64_t *out)
{
	do {
		struct cursor c = cursor_over(dump->bytes.data, dump->bytes.size, dump->swap);

		cursor_seek(&c, address - dump->address);
		*out = cursor_u64(&c);
		if (!c.overrun)
			return true;
	} while ((dump = dump->second));
	return false;
}
