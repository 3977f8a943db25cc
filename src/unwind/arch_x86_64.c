#include <elf.h>

#include "unwind/arch.h"

enum {
	RAX,
	RDX,
	RCX,
	RBX,
	RSI,
	RDI,
	RBP,
	RSP,
	R8,
	R9,
	R10,
	R11,
	R12,
	R13,
	R14,
	R15,
	RIP
};

/* As instructions number them. */
enum {
	ENCODED_SP = 4,
	ENCODED_BP = 5
};
enum {
	REX_B = 1,
	REX_X = 2,
	REX_R = 4,
	REX_W = 8
};

#define WORD 8
#define UCONTEXT_REGISTERS 40 /* their offset */

/*
 * What follows each opcode. m: ModRM; b, w: an immediate of 8 or 16 bits; z: of 16 or 32; v: of
 * 16, 32 or 64; B, Z: ModRM and b or z; t: ModRM, and an immediate if it is TEST; a: an address;
 * p: it is a prefix; x: not valid, or not wanted.
 */
static const char one_byte_operands[] = "mmmmbzxxmmmmbzxx"
					"mmmmbzxxmmmmbzxx"
					"mmmmbzpxmmmmbzpx"
					"mmmmbzpxmmmmbzpx"
					"xxxxxxxxxxxxxxxx"
					"................"
					"xxxmppppzZbBxxxx"
					"bbbbbbbbbbbbbbbb"
					"BZxBmmmmmmmmmmmm"
					"..........x....."
					"aaaa....bz......"
					"bbbbbbbbvvvvvvvv"
					"BBw.xxBZx.xx.bxx"
					"mmmmxxx.mmmmmmmm"
					"bbbbxxxxzzxbxxxx"
					"pxpp..tt......mm";
/* The same after 0F. */
static const char two_byte_operands[] = "mmmmx.xxxxx.xmxx"
					"mmmmmmmmmmmmmmmm"
					"xxxxxxxxmmmmmmmm"
					"x.x.xxxxmxBxxxxx"
					"mmmmmmmmmmmmmmmm"
					"mmmmmmmmmmmmmmmm"
					"mmmmmmmmmmmmmmmm"
					"BBBBmmm.mmmmmmmm"
					"zzzzzzzzzzzzzzzz"
					"mmmmmmmmmmmmmmmm"
					"xx.mBmxxxxxmBmmm"
					"mmmmmmmmmxBmmmmm"
					"mmBmBBBm........"
					"mmmmmmmmmmmmmmmm"
					"mmmmmmmmmmmmmmmm"
					"mmmmmmmmmmmmmmmx";

struct encoding {
	unsigned opcode; /* 0x0f00 is added after 0F, and 0x1000 in a vector instruction */
	unsigned rex;
	bool short_operand;
	unsigned mod, reg, rm; /* with REX's bits; rm is the base where there is a SIB byte */
	bool indexed, from_ip;
	int64_t displacement, immediate;
};

static int64_t take_signed(struct cursor *c, size_t size)
{
	const uint8_t *bytes = cursor_take(c, size);
	uint64_t value = bytes && size && (bytes[size - 1] & 0x80) ? UINT64_MAX : 0;

	while (bytes && size--)
		value = value << 8 | bytes[size];
	return (int64_t)value;
}

static void take_modrm(struct cursor *c, struct encoding *e)
{
	unsigned byte = cursor_u8(c), base = byte & 7;

	e->mod = byte >> 6;
	e->reg = (byte >> 3 & 7) | (e->rex & REX_R ? 8 : 0);
	e->from_ip = e->mod == 0 && base == ENCODED_BP;
	if (e->mod != 3 && base == ENCODED_SP) {
		unsigned sib = cursor_u8(c);

		base = sib & 7;
		e->indexed = (sib >> 3 & 7) != ENCODED_SP || (e->rex & REX_X);
	}
	e->rm = base | (e->rex & REX_B ? 8 : 0);
	if (e->mod == 1)
		e->displacement = take_signed(c, 1);
	else if (e->mod == 2 || (e->mod == 0 && base == ENCODED_BP))
		e->displacement = take_signed(c, 4);
}

/* After a VEX or EVEX prefix. */
static char take_vector_opcode(struct cursor *c, unsigned prefix, struct encoding *e)
{
	unsigned first = cursor_u8(c), map = prefix == 0xc5 ? 1 : first & 7;

	cursor_take(c, prefix == 0xc5 ? 0 : prefix == 0xc4 ? 1 : 2);

	unsigned opcode = cursor_u8(c);
	e->opcode = 0x1000 | opcode;
	if (map == 1)
		return two_byte_operands[opcode];
	return map == 3 ? 'B' : 'm';
}

/* Gives the letter for its operands. */
static char take_opcode(struct cursor *c, struct encoding *e)
{
	unsigned byte = cursor_u8(c);

	for (; one_byte_operands[byte] == 'p'; byte = cursor_u8(c))
		e->short_operand |= byte == 0x66;
	if ((byte & 0xf0) == 0x40) {
		e->rex = byte;
		byte = cursor_u8(c);
	}
	if (byte == 0xc4 || byte == 0xc5 || byte == 0x62)
		return take_vector_opcode(c, byte, e);
	e->opcode = byte;
	if (byte != 0x0f)
		return one_byte_operands[byte];
	byte = cursor_u8(c);
	e->opcode = 0x0f00 | byte;
	if (byte == 0x38 || byte == 0x3a)
		cursor_u8(c);
	return two_byte_operands[byte];
}

static bool take_encoding(struct cursor *c, struct encoding *e)
{
	char operands = take_opcode(c, e);
	size_t full = e->short_operand && !(e->rex & REX_W) ? 2 : 4;

	if (operands == 'x' || operands == 'p')
		return false;
	if (strchr("mBZt", operands))
		take_modrm(c, e);
	if (operands == 't' && (e->reg & 7) < 2)
		operands = e->opcode == 0xf6 ? 'b' : 'z';
	if (operands == 'b' || operands == 'B')
		e->immediate = take_signed(c, 1);
	else if (operands == 'w')
		e->immediate = take_signed(c, 2);
	else if (operands == 'a' || (operands == 'v' && (e->rex & REX_W)))
		e->immediate = take_signed(c, WORD);
	else if (operands == 'z' || operands == 'Z' || operands == 'v')
		e->immediate = take_signed(c, full);
	return !c->overrun;
}

static void find_flow(const struct encoding *e, uint64_t next, struct instruction *out)
{
	unsigned op = e->opcode, extension = e->reg & 7;
	bool branch = (op & ~0xfU) == 0x70 || (op & ~0xfU) == 0x0f80 || (op & ~3U) == 0xe0;

	if (branch || op == 0xe8 || op == 0xe9 || op == 0xeb) {
		out->flow = branch ? FLOW_BRANCH : op == 0xe8 ? FLOW_CALL : FLOW_JUMP;
		out->target = next + (uint64_t)e->immediate;
	} else if (op == 0xc3) {
		out->flow = FLOW_RETURN;
	} else if (op == 0xff && extension == 2) {
		out->flow = FLOW_CALL;
	} else if (op == 0xff && extension == 4) {
		out->flow = e->from_ip ? FLOW_RETURN : FLOW_LOST;
	} else if (op == 0xc2 || op == 0xcc || op == 0xf4 || op == 0x0f0b) {
		out->flow = FLOW_LOST;
	} else if (op == 0x8d && e->from_ip) {
		out->target = next + (uint64_t)e->displacement;
	}
}

static void set_effect(struct instruction *out, enum stack_effect effect, int64_t amount)
{
	out->effect = effect;
	out->amount = amount;
}

/* to = from + amount, where from is NO_REGISTER for any other value. */
static void assign(struct instruction *out, unsigned to, unsigned from, int64_t amount)
{
	if (to == ENCODED_BP && from == ENCODED_SP)
		set_effect(out, STACK_TO_FP, amount);
	else if (to == ENCODED_SP && from == ENCODED_SP)
		set_effect(out, STACK_ADD, amount);
	else if (to == ENCODED_SP)
		set_effect(out, from == ENCODED_BP ? STACK_FROM_FP : STACK_LOST, amount);
}

static void find_arithmetic(const struct encoding *e, struct instruction *out)
{
	enum {
		ADD = 0,
		SUB = 5,
		CMP = 7
	};
	unsigned op = e->opcode, extension = e->reg & 7;
	unsigned rm = e->mod == 3 ? e->rm : NO_REGISTER;

	if ((op == 0x81 || op == 0x83) && (extension == ADD || extension == SUB))
		assign(out, rm, rm, extension == ADD ? e->immediate : -e->immediate);
	else if ((op == 0x81 || op == 0x83) && extension != CMP)
		assign(out, rm, NO_REGISTER, 0);
	else if (op == 0x89)
		assign(out, rm, e->reg, 0);
	else if (op == 0x8b)
		assign(out, e->reg, rm, 0);
	else if (op == 0x8d)
		assign(out, e->reg, e->indexed || e->from_ip ? NO_REGISTER : e->rm,
		       e->displacement);
	else if (op < 0x38 && ((op & 7) == 1 || (op & 7) == 3))
		assign(out, op & 2 ? e->reg : rm, NO_REGISTER, 0);
}

static void find_stack_effect(const struct encoding *e, struct instruction *out)
{
	unsigned op = e->opcode, operand = (op & 7) | (e->rex & REX_B ? 8 : 0);

	if ((op & ~7U) == 0x50 || op == 0x68 || op == 0x6a || op == 0x9c ||
	    (op == 0xff && (e->reg & 7) == 6)) {
		set_effect(out, STACK_ADD, -WORD);
		if (op == 0x55 && operand == ENCODED_BP)
			out->fp = (struct transfer){ TRANSFER_STORE, 0 };
	} else if ((op & ~7U) == 0x58 || op == 0x8f || op == 0x9d || op == 0xc9) {
		set_effect(out, op == 0xc9 ? STACK_FROM_FP : STACK_ADD, WORD);
		if (op == 0xc9 || (op == 0x5d && operand == ENCODED_BP))
			out->fp = (struct transfer){ TRANSFER_LOAD, -WORD };
	} else if (e->rex & REX_W) {
		find_arithmetic(e, out);
	}
}

static bool decode(struct span code, uint64_t address, struct instruction *out)
{
	struct cursor c = cursor_over(code.data, MIN(code.size, MAX_INSTRUCTION_SIZE), false);
	struct encoding encoding = { 0 };

	if (!take_encoding(&c, &encoding))
		return false;
	*out = (struct instruction){ .size = (unsigned)c.at };
	find_flow(&encoding, address + c.at, out);
	find_stack_effect(&encoding, out);
	return true;
}

static bool ends_in_call(struct span code)
{
	for (size_t size = 2; size <= MIN(code.size, 7); size++) {
		struct span tail = { code.data + code.size - size, size };
		struct instruction last;

		if (decode(tail, 0, &last) && last.size == size && last.flow == FLOW_CALL)
			return true;
	}
	return false;
}

static bool stub_rule(struct span code, struct frame_rule *out)
{
	static const uint8_t context[] = { R8,	R9,  R10, R11, R12, R13, R14, R15, RDI,
					   RSI, RBP, RBX, RDX, RAX, RCX, RSP, RIP };

	/* musl's clone: exit(what the thread's function returned). */
	if (CODE_STARTS_WITH(code, "\x89\xc7\x31\xc0\xb0\x3c\x0f\x05")) {
		out->kind = FRAME_OUTERMOST;
		return true;
	}
	/* rt_sigreturn() */
	if (!CODE_STARTS_WITH(code, "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05") &&
	    !CODE_STARTS_WITH(code, "\xb8\x0f\x00\x00\x00\x0f\x05"))
		return false;
	out->kind = FRAME_SIGNAL;
	out->return_register = RIP;
	out->cfa = value_rule_sum(RSP, 0);
	for (size_t i = 0; i < COUNT_OF(context); i++)
		frame_rule_save(out, context[i], RSP, UCONTEXT_REGISTERS + (int64_t)i * WORD);
	return true;
}

/* A system call leaves its return address in rcx. */
static bool may_be_new_thread(const struct registers *registers)
{
	return registers_hold(registers, RAX, 0) &&
	       registers_hold(registers, RCX, registers->values[RIP]);
}

static bool follows_clone(struct span before, struct span code)
{
	if (before.size < 2 || memcmp(before.data + before.size - 2, "\x0f\x05", 2) != 0)
		return false;
	/* After the system call, glibc, musl and Go test the result; the new thread clears rbp. */
	return CODE_STARTS_WITH(code, "\x85\xc0\x75\x0f\x31\xed") ||
	       (CODE_STARTS_WITH(code, "\x48\x85\xc0\x7c") &&
		memmem(code.data, code.size, "\xc3\x31\xed", 3)) ||
	       CODE_STARTS_WITH(code, "\x48\x83\xf8\x00\x74\x05\x89\x44\x24");
}

static void go_rule(int64_t frame_size, struct frame_rule *out)
{
	out->return_register = RIP;
	out->cfa = value_rule_sum(RSP, frame_size + WORD);
	frame_rule_save(out, RIP, BASE_CFA, -WORD);
	if (frame_size)
		frame_rule_save(out, RBP, BASE_CFA, -2 * WORD);
}

/* The flags and six segment registers come after the instruction pointer. */
static const uint8_t from_perf[] = {
	RAX, RBX, RCX, RDX, RSI, RDI, RBP, RSP, RIP, [9 ... 15] = NO_REGISTER,
	R8,  R9,  R10, R11, R12, R13, R14, R15,
};

const struct arch arch_x86_64 = {
	.elf_machine = EM_X86_64,
	.register_count = RIP + 1,
	.sp = RSP,
	.fp = RBP,
	.pc = RIP,
	.link = RIP,
	.alignment = 1,
	.pushed_by_call = WORD,
	.address_mask = UINT64_MAX,
	.from_perf = from_perf,
	.perf_register_count = COUNT_OF(from_perf),
	.decode = decode,
	.ends_in_call = ends_in_call,
	.stub_rule = stub_rule,
	.may_be_new_thread = may_be_new_thread,
	.follows_clone = follows_clone,
	.go_rule = go_rule,
};
