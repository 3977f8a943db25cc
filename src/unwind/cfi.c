#include "unwind/cfi.h"

#include <dwarf.h>

#define WORD 8

/* Nearly every expression is a register or the CFA, plus a constant. */
static bool as_sum(const Dwarf_Op *ops, size_t count, struct value_rule *out)
{
	uint64_t base, offset = 0;

	if (count == 2 && ops[0].atom == DW_OP_call_frame_cfa && ops[1].atom == DW_OP_plus_uconst) {
		base = BASE_CFA;
		offset = ops[1].number;
	} else if (count == 1 && ops[0].atom == DW_OP_call_frame_cfa) {
		base = BASE_CFA;
	} else if (count == 1 && (ops[0].atom == DW_OP_bregx || ops[0].atom == DW_OP_regx)) {
		/* One that we do not follow is never known. */
		base = ops[0].number < MAX_REGISTERS ? ops[0].number : NO_REGISTER;
		offset = ops[0].atom == DW_OP_bregx ? ops[0].number2 : 0;
	} else {
		return false;
	}
	*out = value_rule_sum((unsigned)base, (int64_t)offset);
	return true;
}

/* The operations give the address of the value, unless they say otherwise or is_value does. */
static struct value_rule compile(const Dwarf_Op *ops, size_t count, bool is_value)
{
	struct value_rule rule;

	if (ops[count - 1].atom == DW_OP_stack_value) {
		count--;
		is_value = true;
	}
	is_value |= count == 1 && ops[0].atom == DW_OP_regx;
	if (as_sum(ops, count, &rule)) {
		rule.kind = is_value ? VALUE_SUM : VALUE_LOAD;
		return rule;
	}
	return (struct value_rule){ .kind = is_value ? VALUE_EXPRESSION : VALUE_LOAD_EXPRESSION,
				    .op_count = (uint16_t)MIN(count, UINT16_MAX),
				    .ops = ops };
}

/* glibc's lazy binding on arm64 leaves out of its frame the words that the PLT has pushed. */
static void cover_return_address(const struct arch *arch, struct frame_rule *rule)
{
	int64_t link;

	if (rule->cfa.kind != VALUE_SUM || !frame_rule_slot(rule, arch->link, &link) ||
	    link != WORD)
		return;
	rule->cfa.offset = (int64_t)((uint64_t)rule->cfa.offset + 2 * WORD);
	for (size_t i = 0; i < rule->count; i++)
		if (rule->saved[i].kind == VALUE_LOAD && rule->saved[i].base == BASE_CFA)
			rule->saved[i].offset =
				(int64_t)((uint64_t)rule->saved[i].offset - 2 * WORD);
}

static bool compile_registers(Dwarf_Frame *frame, const struct arch *arch, struct frame_rule *out)
{
	for (unsigned reg = 0; reg < arch->register_count; reg++) {
		Dwarf_Op simple[3], *ops;
		size_t count;

		if (dwarf_frame_register(frame, (int)reg, simple, &ops, &count) != 0)
			return false;
		/* libdw also calls undefined what the tables do not mention. */
		if (!count && ops && reg == out->return_register && reg == arch->link)
			out->kind = FRAME_OUTERMOST;
		if (!count)
			continue;

		struct value_rule rule = compile(ops, count, false);
		if (rule.op_count && ops == simple)
			return false;
		rule.target = (uint16_t)reg;
		if (reg != arch->sp || rule.kind != VALUE_SUM || rule.base != BASE_CFA ||
		    rule.offset)
			out->saved[out->count++] = rule;
	}
	return true;
}

bool cfi_rule(Dwarf_CFI *cfi, const struct arch *arch, uint64_t address, struct frame_rule *out)
{
	AUTO_FREE Dwarf_Frame *frame = NULL;
	struct frame_rule rule = { .saved = out->saved };
	bool signal;
	Dwarf_Op *ops;
	size_t count;

	if (!cfi || dwarf_cfi_addrframe(cfi, address, &frame) != 0)
		return false;

	int return_register = dwarf_frame_info(frame, NULL, NULL, &signal);
	if (return_register < 0 || return_register >= arch->register_count ||
	    dwarf_frame_cfa(frame, &ops, &count) != 0 || !count)
		return false;
	rule.kind = signal ? FRAME_SIGNAL : FRAME_CALLED;
	rule.return_register = (uint8_t)return_register;
	rule.cfa = compile(ops, count, true);
	if (!compile_registers(frame, arch, &rule))
		return false;
	if (!signal)
		cover_return_address(arch, &rule);
	rule.has_frame_record = !signal && arch_has_frame_record(arch, &rule);
	*out = rule;
	return true;
}
