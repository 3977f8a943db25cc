#include <elf.h>

#include "unwind/arch.h"

enum {
	X0 = 0,
	X8 = 8,
	IP0 = 16,
	IP1 = 17,
	FP = 29,
	LR = 30,
	SP = 31,
	PC = 32
};

#define WORD 8
#define INSTRUCTION_SIZE 4
/* In a signal's frame: past the siginfo, the head of the ucontext and the fault's address. */
#define SIGNAL_REGISTERS (128 + 176 + 8)

#define SVC_0 0xd4000001
#define BTI_C 0xd503245f
#define CMP_X0_0 0xf100001f
#define CMP_X0_XZR 0xeb1f001f
#define CBZ_X0_OVER_ONE 0xb4000040
#define MOV_X8(value) (0xd2800008 | (value) << 5)
enum {
	CALL_EXIT = 93,
	CALL_SIGRETURN = 139,
	CALL_CLONE = 220,
	CALL_CLONE3 = 435
};

/* 0, which is no instruction, past the end. */
static uint32_t word_at(struct span code, size_t index)
{
	struct cursor c = cursor_over(code.data, code.size, BYTE_ORDER != LITTLE_ENDIAN);

	cursor_take_array(&c, index, INSTRUCTION_SIZE);
	return cursor_u32(&c);
}

static uint32_t field(uint32_t word, unsigned shift, unsigned bits)
{
	return word >> shift & ((1U << bits) - 1);
}

static int64_t signed_field(uint32_t word, unsigned shift, unsigned bits)
{
	int64_t sign = INT64_C(1) << (bits - 1);

	return (field(word, shift, bits) ^ sign) - sign;
}

static void jump(struct instruction *out, enum flow flow, uint64_t address, int64_t words)
{
	out->flow = flow;
	out->target = address + (uint64_t)(words * INSTRUCTION_SIZE);
}

static void find_flow(uint32_t word, uint64_t address, struct instruction *out)
{
	enum {
		BR,
		BLR,
		RET
	};

	if ((word & 0x7c000000) == 0x14000000) { /* b, bl */
		jump(out, word >> 31 ? FLOW_CALL : FLOW_JUMP, address, signed_field(word, 0, 26));
	} else if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000) {
		jump(out, FLOW_BRANCH, address, signed_field(word, 5, 19)); /* b.cond, cbz */
	} else if ((word & 0x7e000000) == 0x36000000) {
		jump(out, FLOW_BRANCH, address, signed_field(word, 5, 14)); /* tbz */
	} else if ((word & 0xfe000000) == 0xd6000000) {
		unsigned kind = field(word, 21, 3), through = field(word, 5, 5);
		bool tail_call = kind == BR && (through == IP0 || through == IP1);

		out->flow = kind == BLR		       ? FLOW_CALL
			    : kind == RET || tail_call ? FLOW_RETURN
						       : FLOW_LOST;
	} else if ((word & 0xffe0001f) == 0xd4200000 || word >> 16 == 0) { /* brk, udf */
		out->flow = FLOW_LOST;
	}
}

static void note_transfer(struct instruction *out, uint32_t word, unsigned reg, int64_t offset)
{
	struct transfer transfer = { field(word, 22, 1) ? TRANSFER_LOAD : TRANSFER_STORE, offset };

	if (reg == FP)
		out->fp = transfer;
	else if (reg == LR)
		out->link = transfer;
}

/* Gives the offset of the access from the stack pointer as it is afterwards. */
static int64_t apply_indexing(struct instruction *out, unsigned mode, int64_t offset)
{
	enum {
		POST_INDEX = 1,
		PRE_INDEX = 3
	};

	if (mode != POST_INDEX && mode != PRE_INDEX)
		return offset;
	out->amount = offset;
	return mode == PRE_INDEX ? 0 : -offset;
}

/* Of a load or store whose base is the stack pointer. */
static void find_transfers(uint32_t word, struct instruction *out)
{
	bool vector = field(word, 26, 1);
	unsigned size = word >> 30, first = field(word, 0, 5);

	if ((word & 0x3a000000) == 0x28000000) { /* a pair */
		int64_t scale = vector ? 4 << size : size == 2 ? WORD : 4;
		int64_t at =
			apply_indexing(out, field(word, 23, 2), signed_field(word, 15, 7) * scale);

		if (!vector && size == 2) {
			note_transfer(out, word, first, at);
			note_transfer(out, word, field(word, 10, 5), at + WORD);
		}
	} else if ((word & 0x3b200000) == 0x38000000) { /* one, with a signed offset */
		int64_t at = apply_indexing(out, field(word, 10, 2), signed_field(word, 12, 9));

		if (!vector && size == 3)
			note_transfer(out, word, first, at);
	} else if ((word & 0xff800000) == 0xf9000000) { /* one, with a scaled offset */
		note_transfer(out, word, first, field(word, 10, 12) * WORD);
	}
}

static void find_stack_effect(uint32_t word, struct instruction *out)
{
	unsigned to = field(word, 0, 5), from = field(word, 5, 5);

	if ((word & 0xbf800000) == 0x91000000) { /* add or sub, of an immediate */
		int64_t amount = (int64_t)field(word, 10, 12) << (field(word, 22, 1) * 12);

		if (to == SP)
			out->effect = from == SP   ? STACK_ADD
				      : from == FP ? STACK_FROM_FP
						   : STACK_LOST;
		else if (to == FP && from == SP)
			out->effect = STACK_TO_FP;
		else
			return;
		out->amount = field(word, 30, 1) ? -amount : amount;
	} else if (to == SP && ((word & 0xbfe00000) == 0x8b200000 ||  /* of a register */
				(word & 0xff800000) == 0x92000000)) { /* and */
		out->effect = STACK_LOST;
	} else if (from == SP) {
		find_transfers(word, out);
	}
}

static bool decode(struct span code, uint64_t address, struct instruction *out)
{
	*out = (struct instruction){ .size = INSTRUCTION_SIZE };
	find_flow(word_at(code, 0), address, out);
	find_stack_effect(word_at(code, 0), out);
	return code.size >= INSTRUCTION_SIZE;
}

static uint32_t last_word(struct span code)
{
	if (code.size < INSTRUCTION_SIZE)
		return 0;
	return word_at((struct span){ code.data + code.size - INSTRUCTION_SIZE, INSTRUCTION_SIZE },
		       0);
}

static bool ends_in_call(struct span code)
{
	struct instruction last = { 0 };

	find_flow(last_word(code), 0, &last);
	return last.flow == FLOW_CALL;
}

static bool stub_rule(struct span code, struct frame_rule *out)
{
	if (word_at(code, 1) != SVC_0)
		return false;
	if (word_at(code, 0) == MOV_X8(CALL_EXIT)) { /* in musl's clone */
		out->kind = FRAME_OUTERMOST;
		return true;
	}
	if (word_at(code, 0) != MOV_X8(CALL_SIGRETURN))
		return false;
	out->kind = FRAME_SIGNAL;
	out->return_register = PC;
	out->cfa = value_rule_sum(SP, 0);
	for (unsigned reg = 0; reg <= PC; reg++)
		frame_rule_save(out, reg, SP, SIGNAL_REGISTERS + reg * WORD);
	return true;
}

static bool may_be_new_thread(const struct registers *registers)
{
	return registers_hold(registers, X0, 0) && (registers_hold(registers, X8, CALL_CLONE) ||
						    registers_hold(registers, X8, CALL_CLONE3));
}

static bool follows_clone(struct span before, struct span code)
{
	uint32_t test = word_at(code, 0);

	/* The tests of glibc, Go and musl. fork, whose child keeps its frames, has another. */
	return last_word(before) == SVC_0 &&
	       (test == CMP_X0_0 || test == CMP_X0_XZR || test == CBZ_X0_OVER_ONE);
}

static void go_rule(int64_t frame_size, struct frame_rule *out)
{
	out->return_register = LR;
	out->cfa = value_rule_sum(SP, frame_size);
	if (!frame_size)
		return;
	frame_rule_save(out, LR, SP, 0);
	frame_rule_save(out, FP, SP, -WORD);
}

static const uint8_t from_perf[] = { 0,	 1,  2,	 3,  4,	 5,  6,	 7,  8,	 9,  10,
				     11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
				     22, 23, 24, 25, 26, 27, 28, FP, LR, SP, PC };

const struct arch arch_arm64 = {
	.elf_machine = EM_AARCH64,
	.register_count = PC + 1,
	.sp = SP,
	.fp = FP,
	.pc = PC,
	.link = LR,
	.alignment = INSTRUCTION_SIZE,
	.address_mask = (UINT64_C(1) << 48) - 1,
	.from_perf = from_perf,
	.perf_register_count = COUNT_OF(from_perf),
	.decode = decode,
	.ends_in_call = ends_in_call,
	.stub_rule = stub_rule,
	.may_be_new_thread = may_be_new_thread,
	.follows_clone = follows_clone,
	.go_rule = go_rule,
};
