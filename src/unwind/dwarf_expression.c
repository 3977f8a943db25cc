#include "unwind/dwarf_expression.h"

#include <dwarf.h>

#define MAX_DEPTH 32
#define MAX_STEPS 256 /* a branch may go backwards */
#define BRANCH_SIZE 3

struct evaluation {
	uint64_t stack[MAX_DEPTH];
	size_t depth;
	bool failed;
	const struct registers *registers;
	const struct stack_dump *dump;
};

static void push(struct evaluation *e, uint64_t value)
{
	if (e->depth < MAX_DEPTH)
		e->stack[e->depth++] = value;
	else
		e->failed = true;
}

static uint64_t peek(struct evaluation *e, uint64_t index)
{
	e->failed |= index >= e->depth;
	return e->failed ? 0 : e->stack[e->depth - 1 - index];
}

static uint64_t pop(struct evaluation *e)
{
	uint64_t value = peek(e, 0);

	if (e->depth)
		e->depth--;
	return value;
}

static void push_register(struct evaluation *e, uint64_t number, uint64_t offset)
{
	uint64_t value = 0;

	e->failed |= !registers_get(e->registers, number, &value);
	push(e, value + offset);
}

static void push_memory(struct evaluation *e, uint64_t address, uint64_t size)
{
	uint64_t value;

	e->failed |= !stack_dump_read(e->dump, address, &value);
	push(e, size < sizeof(value) ? value & ((UINT64_C(1) << size * 8) - 1) : value);
}

static bool compare(unsigned atom, int64_t a, int64_t b, uint64_t *out)
{
	const bool outcomes[] = { a == b, a >= b, a > b, a <= b, a < b, a != b };

	if (atom < DW_OP_eq || atom > DW_OP_ne)
		return false;
	*out = outcomes[atom - DW_OP_eq];
	return true;
}

static uint64_t combine(struct evaluation *e, unsigned atom, uint64_t a, uint64_t b)
{
	uint64_t outcome = 0;

	switch (atom) {
	case DW_OP_plus:
		return a + b;
	case DW_OP_minus:
		return a - b;
	case DW_OP_mul:
		return a * b;
	case DW_OP_and:
		return a & b;
	case DW_OP_or:
		return a | b;
	case DW_OP_xor:
		return a ^ b;
	case DW_OP_shl:
		return b < 64 ? a << b : 0;
	case DW_OP_shr:
		return b < 64 ? a >> b : 0;
	case DW_OP_shra:
		return (uint64_t)((int64_t)a >> MIN(b, 63));
	default:
		e->failed |= !compare(atom, (int64_t)a, (int64_t)b, &outcome);
		return outcome;
	}
}

static void apply_to_two(struct evaluation *e, unsigned atom)
{
	uint64_t top = pop(e), second = pop(e);

	if (atom == DW_OP_swap) {
		push(e, top);
		push(e, second);
	} else {
		push(e, combine(e, atom, second, top));
	}
}

static void apply(struct evaluation *e, const Dwarf_Op *op)
{
	switch (op->atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		push(e, op->atom - DW_OP_lit0);
		break;
	case DW_OP_const1u ... DW_OP_consts:
		push(e, op->number);
		break;
	case DW_OP_breg0 ... DW_OP_breg31:
		push_register(e, op->atom - DW_OP_breg0, op->number);
		break;
	case DW_OP_bregx:
		push_register(e, op->number < MAX_REGISTERS ? op->number : UINT64_MAX, op->number2);
		break;
	case DW_OP_call_frame_cfa:
		push_register(e, BASE_CFA, 0);
		break;
	case DW_OP_deref:
	case DW_OP_deref_size:
		push_memory(e, pop(e), op->atom == DW_OP_deref ? sizeof(uint64_t) : op->number);
		break;
	case DW_OP_plus_uconst:
		push(e, pop(e) + op->number);
		break;
	case DW_OP_neg:
		push(e, -pop(e));
		break;
	case DW_OP_not:
		push(e, ~pop(e));
		break;
	case DW_OP_dup:
	case DW_OP_over:
	case DW_OP_pick:
		push(e, peek(e, op->atom == DW_OP_pick ? op->number : op->atom == DW_OP_over));
		break;
	case DW_OP_drop:
		pop(e);
		break;
	case DW_OP_nop:
		break;
	default:
		apply_to_two(e, op->atom);
	}
}

/* The index of the operation that a branch goes to; count for the end. */
static size_t branch_target(const Dwarf_Op *ops, size_t count, const Dwarf_Op *branch)
{
	uint64_t offset = branch->offset + BRANCH_SIZE + (uint64_t)(int16_t)branch->number;
	size_t index = 0;

	while (index < count && ops[index].offset != offset)
		index++;
	return index;
}

bool dwarf_expression_evaluate(const Dwarf_Op *ops, size_t count, const struct registers *registers,
			       const struct stack_dump *dump, uint64_t *out)
{
	struct evaluation e = { .registers = registers, .dump = dump, .failed = count > MAX_STEPS };

	for (size_t at = 0, steps = 0; at < count && !e.failed; e.failed |= ++steps > MAX_STEPS) {
		const Dwarf_Op *op = &ops[at++];

		if (op->atom != DW_OP_skip && op->atom != DW_OP_bra)
			apply(&e, op);
		else if (op->atom == DW_OP_skip || pop(&e))
			at = branch_target(ops, count, op);
	}
	*out = pop(&e);
	return !e.failed;
}
