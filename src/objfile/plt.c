#include "objfile/plt.h"

#include <elf.h>
#include <endian.h>
#include <string.h>

static uint32_t word_at(const uint8_t *code)
{
	uint32_t word;

	memcpy(&word, code, sizeof(word));
	return le32toh(word);
}

/* [endbr64] [bnd] jmp *SLOT(%rip) */
static uint64_t slot_x86_64(const uint8_t *entry, uint64_t address)
{
	size_t at = word_at(entry) == 0xfa1e0ff3 ? 4 : 0;

	at += entry[at] == 0xf2;
	if (entry[at] != 0xff || entry[at + 1] != 0x25)
		return 0;
	return address + at + 6 + (uint64_t)(int64_t)(int32_t)word_at(entry + at + 2);
}

/* [bti c] adrp x16, PAGE; ldr x17, [x16, OFFSET] */
static uint64_t slot_arm64(const uint8_t *entry, uint64_t address)
{
	size_t at = word_at(entry) == 0xd503245f ? 4 : 0;
	uint32_t adrp = word_at(entry + at), load = word_at(entry + at + 4);

	if ((adrp & 0x9f00001f) != 0x90000010 || (load & 0xffc00000) != 0xf9400000)
		return 0;

	int64_t pages = (int64_t)((int32_t)(adrp << 8) >> 13) * 4 + (adrp >> 29 & 3);
	return ((address + at) & ~UINT64_C(0xfff)) + (uint64_t)(pages * 4096) +
	       (load >> 10 & 0xfff) * sizeof(uint64_t);
}

uint64_t plt_slot(unsigned elf_machine, const uint8_t entry[PLT_ENTRY_SIZE], uint64_t address)
{
	if (elf_machine == EM_X86_64)
		return slot_x86_64(entry, address);
	return elf_machine == EM_AARCH64 ? slot_arm64(entry, address) : 0;
}
