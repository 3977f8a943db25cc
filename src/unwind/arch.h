/* What unwinding needs to know of a processor. Each has one file, arch_NAME.c. */
#pragma once

#include "unwind/frame_rule.h"

#define MAX_INSTRUCTION_SIZE 16
#define NO_REGISTER 0xff

enum flow {
	FLOW_NEXT,
	FLOW_CALL,
	FLOW_JUMP,
	FLOW_BRANCH,
	FLOW_RETURN, /* also a jump that is surely a tail call */
	FLOW_LOST,   /* a trap, or a jump to who knows where */
};

enum stack_effect {
	STACK_ADD,     /* sp += amount */
	STACK_FROM_FP, /* sp = fp + amount */
	STACK_TO_FP,   /* fp = sp + amount */
	STACK_LOST,
};

/* As much of an instruction as bears on the frame. */
struct instruction {
	unsigned size;
	enum flow flow;
	uint64_t target; /* of a direct call or jump, or an address of code that it takes; else 0 */
	enum stack_effect effect;
	int64_t amount;
	/* Where it stores or loads these two registers: from sp, after the effect. */
	struct transfer {
		enum {
			TRANSFER_NONE,
			TRANSFER_STORE,
			TRANSFER_LOAD
		} kind;
		int64_t offset;
	} fp, link;
};

struct arch {
	unsigned elf_machine;
	uint8_t register_count, sp, fp, pc;
	uint8_t link;		/* holds the return address at a call; pc where the stack does */
	uint8_t alignment;	/* of instructions */
	uint8_t pushed_by_call; /* bytes */
	uint64_t address_mask;	/* drops the signature from a return address */
	/* The DWARF number of each of perf's registers. */
	const uint8_t *from_perf;
	size_t perf_register_count;

	/* False where the bytes are no instruction. */
	bool (*decode)(struct span code, uint64_t address, struct instruction *out);
	/* Whether the code ends in a call. */
	bool (*ends_in_call)(struct span code);
	/* Knows the stubs that come without tables: the return from a signal, a thread's end. */
	bool (*stub_rule)(struct span code, struct frame_rule *out);
	/* Whether these may be the registers with which clone starts a thread. Cheap. */
	bool (*may_be_new_thread)(const struct registers *registers);
	/* Whether the code is where clone returns, in the parent and in the new thread. */
	bool (*follows_clone)(struct span before, struct span code);
	/* The rule of a Go function that has moved the stack pointer by this much. */
	void (*go_rule)(int64_t frame_size, struct frame_rule *out);
};

extern const struct arch arch_x86_64, arch_arm64;

/* By uname's name, where "" is this machine; or by ELF's number. NULL for any other. */
const struct arch *arch_named(const char *name);
const struct arch *arch_of_elf(unsigned machine);

/* Whether the rule is that of a function that keeps a frame pointer, as far as a rule tells. */
bool arch_has_frame_record(const struct arch *arch, const struct frame_rule *rule);

static inline bool code_starts_with(struct span code, const void *bytes, size_t size)
{
	return code.size >= size && memcmp(code.data, bytes, size) == 0;
}

#define CODE_STARTS_WITH(code, literal) code_starts_with(code, literal, sizeof(literal) - 1)
