#include "unwind/arch.h"

#include <sys/utsname.h>

const struct arch *arch_named(const char *name)
{
	struct utsname host;

	if (!name[0] && uname(&host) == 0)
		name = host.machine;
	if (strcmp(name, "x86_64") == 0)
		return &arch_x86_64;
	if (strcmp(name, "aarch64") == 0 || strcmp(name, "arm64") == 0)
		return &arch_arm64;
	return NULL;
}

const struct arch *arch_of_elf(unsigned machine)
{
	if (machine == arch_x86_64.elf_machine)
		return &arch_x86_64;
	return machine == arch_arm64.elf_machine ? &arch_arm64 : NULL;
}

bool arch_has_frame_record(const struct arch *arch, const struct frame_rule *rule)
{
	int64_t fp, link;

	if (!frame_rule_slot(rule, arch->fp, &fp) || !frame_rule_slot(rule, arch->link, &link) ||
	    (uint64_t)link - (uint64_t)fp != sizeof(uint64_t))
		return false;
	/* Where a call pushes the return address, any function may push that register next. */
	return !arch->pushed_by_call || (rule->cfa.kind == VALUE_SUM && rule->cfa.base == arch->fp);
}
