#include "locate/file_match.h"

#include <elf.h>
#include <endian.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#include "base/text.h"
#include "base/units.h"

#define LARGEST_PAGE 65536

/* Either alone misleads: a program may set mtime, and a rename moves ctime. */
uint64_t file_written_ns(const struct stat *status)
{
	return MIN(timespec_ns(status->st_mtim), timespec_ns(status->st_ctim));
}

static bool has_generation(int fd, uint32_t wanted)
{
	union {
		uint32_t value; /* what file systems write; the call is declared with a long */
		long room;
	} generation = { .room = 0 };

	return !wanted || ioctl(fd, FS_IOC_GETVERSION, &generation) < 0 ||
	       generation.value == wanted;
}

bool file_has_inode(int fd, const struct stat *status, const struct inode_id *inode)
{
	struct statfs system;

	if (status->st_ino == inode->number &&
	    status->st_dev == makedev(inode->major, inode->minor))
		return has_generation(fd, (uint32_t)inode->generation);
	/* overlayfs may keep the layer in the high bits. */
	if ((uint32_t)status->st_ino != (uint32_t)inode->number || fstatfs(fd, &system) < 0)
		return false;
	if (system.f_type == OVERLAYFS_SUPER_MAGIC)
		return true;
	/* Every tmpfs counts from 1. A disk's number may change at a reboot. */
	return system.f_type != TMPFS_MAGIC && status->st_ino == inode->number &&
	       has_generation(fd, (uint32_t)inode->generation);
}

bool file_suits_arch(const struct elf_identity *elf, const char *arch)
{
	static const struct {
		const char *prefix;
		uint16_t machine, older_machine;
	} families[] = {
		{ "x86", EM_X86_64, EM_386 },	     { "i386", EM_386, EM_386 },
		{ "i686", EM_386, EM_386 },	     { "aarch64", EM_AARCH64, EM_ARM },
		{ "arm", EM_AARCH64, EM_ARM },	     { "ppc", EM_PPC64, EM_PPC },
		{ "s390", EM_S390, EM_S390 },	     { "riscv", EM_RISCV, EM_RISCV },
		{ "mips", EM_MIPS, EM_MIPS_RS3_LE },
	};

	for (size_t i = 0; i < COUNT_OF(families); i++)
		if (starts_with(arch, families[i].prefix))
			return elf->machine == families[i].machine ||
			       elf->machine == families[i].older_machine;
	return true;
}

bool file_suits_mapping(const struct elf_identity *elf, const struct file *file, bool exact)
{
	if (!file->code_size)
		return true;
	if (!exact)
		return file->code_size <= elf->span + 2 * LARGEST_PAGE;
	for (size_t i = 0; i < elf->code_count; i++)
		for (uint64_t page = 4096; page <= LARGEST_PAGE; page *= 4) {
			uint64_t start = elf->code[i].offset / page * page;
			uint64_t end = ALIGN_UP(elf->code[i].offset + elf->code[i].size, page);

			/* A loader maps its first segment over the whole span. */
			if (file->code_offset == start &&
			    (file->code_size == end - start ||
			     file->code_size == ALIGN_UP(elf->span, page)))
				return true;
		}
	return false;
}

struct build_id file_inode_key(const struct file *file)
{
	const struct inode_id *inode = &file->inode;
	uint64_t words[] = { htobe64(inode->number + file->narrow), htobe64(inode->generation),
			     htobe64((uint64_t)inode->major << 52 | (uint64_t)inode->minor << 32) };

	return build_id_from(words, BUILD_ID_MAX_SIZE);
}
