#include "objfile/elf_file.h"

#include <elfutils/libdwelf.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#define MAX_SEGMENTS 1024
#define SMALLEST_PAGE 4096
#define LARGEST_PAGE 65536

static bool read_segments(struct elf_file *file)
{
	bool has_loader = false, is_dynamic = false;
	size_t count;

	if (elf_getphdrnum(file->elf, &count) != 0)
		return true; /* a debug file can do without */
	for (size_t i = 0; i < MIN(count, MAX_SEGMENTS); i++) {
		GElf_Phdr header;

		if (!gelf_getphdr(file->elf, (int)i, &header))
			continue;
		has_loader |= header.p_type == PT_INTERP;
		is_dynamic |= header.p_type == PT_DYNAMIC;
		if (header.p_type != PT_LOAD)
			continue;

		if (header.p_flags & PF_W) {
			file->data_start = file->data_end ? file->data_start : header.p_vaddr;
			file->data_end = header.p_vaddr + header.p_memsz;
		}

		struct elf_segment segment = { .offset = header.p_offset,
					       .address = header.p_vaddr,
					       .size = header.p_filesz,
					       .executable = header.p_flags & PF_X,
					       .writable = header.p_flags & PF_W };
		if (!ARRAY_PUSH(file->segments, segment))
			return false;
	}
	/* A library names no loader either, but it does name the versions that it needs. */
	file->needs_libraries =
		has_loader || (is_dynamic && elf_file_section(file, ".gnu.version_r", NULL));
	return true;
}

static bool read_headers(struct elf_file *file)
{
	GElf_Ehdr header;
	const void *id;

	if (!file->elf || !gelf_getehdr(file->elf, &header))
		return false;
	file->entry = header.e_entry;
	file->fixed_address = header.e_type == ET_EXEC;
	file->machine = header.e_machine;
	file->is_64_bit = header.e_ident[EI_CLASS] == ELFCLASS64;
	file->swap = (header.e_ident[EI_DATA] == ELFDATA2LSB) != (BYTE_ORDER == LITTLE_ENDIAN);

	ssize_t id_size = dwelf_elf_gnu_build_id(file->elf, &id);
	if (id_size > 0)
		file->id = build_id_from(id, (size_t)id_size);
	return read_segments(file);
}

/* perf fills its cache with hard links to the originals, and a server may take a file away. */
static bool copy_stays(int fd, const struct stat *status)
{
	static const uint32_t local[] = { EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC,
					  TMPFS_MAGIC, OVERLAYFS_SUPER_MAGIC };
	struct statfs system;

	if (status->st_nlink > 1 || fstatfs(fd, &system) < 0)
		return false;
	for (size_t i = 0; i < COUNT_OF(local); i++)
		if ((uint32_t)system.f_type == local[i])
			return true;
	return false;
}

static struct elf_file *open_file(int fd, bool is_copy)
{
	AUTO_CLOSE int owned = fd;
	AUTO(elf_file_free) struct elf_file *file = fd < 0 ? NULL : calloc(1, sizeof(*file));
	struct stat status;

	if (!file)
		return NULL;
	file->fd = TAKE_FD(owned);
	if (fstat(file->fd, &status) != 0)
		return NULL;
	file->size = (uint64_t)status.st_size;
	elf_version(EV_CURRENT);

	bool mapped = is_copy && copy_stays(file->fd, &status);
	file->elf = elf_begin(file->fd, mapped ? ELF_C_READ_MMAP_PRIVATE : ELF_C_READ, NULL);
	return read_headers(file) ? TAKE(file) : NULL;
}

struct elf_file *elf_file_from_fd(int fd)
{
	return open_file(fd, false);
}

struct elf_file *elf_file_from_copy(int fd)
{
	return open_file(fd, true);
}

struct elf_file *elf_file_from_memory(void *image, size_t size)
{
	AUTO(elf_file_free) struct elf_file *file = calloc(1, sizeof(*file));

	if (!file) {
		free(image);
		return NULL;
	}
	*file = (struct elf_file){ .fd = -1, .image = image, .size = size };
	elf_version(EV_CURRENT);
	file->elf = elf_memory(image, size);
	return read_headers(file) ? TAKE(file) : NULL;
}

void elf_file_detach(struct elf_file *file)
{
	if (!file || file->fd < 0)
		return;
	elf_cntl(file->elf, ELF_C_FDDONE);
	fd_close(&file->fd);
}

void elf_file_free(struct elf_file *file)
{
	if (!file)
		return;
	elf_end(file->elf);
	fd_close(&file->fd);
	free(file->image);
	free(file->segments.items);
	free(file);
}

/* The address, as linked, of a mapping that has the size of the segment's pages; or UINT64_MAX. */
static uint64_t start_if_whole(const struct elf_segment *segment, uint64_t size)
{
	for (uint64_t page = SMALLEST_PAGE; page <= LARGEST_PAGE; page *= 4) {
		uint64_t start = segment->address / page * page;

		if (ALIGN_UP(segment->address + segment->size, page) - start == size)
			return start;
	}
	return UINT64_MAX;
}

void elf_file_follow_mapping(struct elf_file *file, uint64_t start, uint64_t offset, uint64_t size)
{
	struct elf_segment moved = { 0 };

	ARRAY_FOR_EACH(segment, file->segments) {
		uint64_t linked = file->fixed_address ? start : start_if_whole(segment, size);

		if (linked >= segment->address + segment->size || linked + size <= segment->address)
			continue;

		uint64_t segment_offset = offset + segment->address - linked;
		if (segment_offset == segment->offset)
			return;
		if (segment->executable) {
			moved = *segment;
			moved.offset = segment_offset;
		}
	}
	file->moved_code = moved;
}

const struct elf_segment *elf_file_segment_at_offset(const struct elf_file *file, uint64_t offset)
{
	const struct elf_segment *found = NULL;

	if (offset - file->moved_code.offset < file->moved_code.size)
		return &file->moved_code;
	ARRAY_FOR_EACH(segment, file->segments)
		if (offset - segment->offset < segment->size && (!found || !found->executable))
			found = segment;
	return found;
}

const struct elf_segment *elf_file_segment_at(const struct elf_file *file, uint64_t address)
{
	ARRAY_FOR_EACH(segment, file->segments)
		if (address - segment->address < segment->size)
			return segment;
	return NULL;
}

Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
	GElf_Shdr unwanted;
	size_t names;

	if (!header)
		header = &unwanted;
	if (elf_getshdrstrndx(file->elf, &names) != 0)
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		if (!gelf_getshdr(section, header) || header->sh_type == SHT_NOBITS)
			continue;

		const char *found = elf_strptr(file->elf, names, header->sh_name);
		if (found && strcmp(found, name) == 0)
			return section;
	}
	return NULL;
}

Elf_Scn *elf_file_debug_section(const struct elf_file *file, const char *name)
{
	char plain[32], compressed[32];

	snprintf(plain, sizeof(plain), ".debug_%s", name);
	snprintf(compressed, sizeof(compressed), ".zdebug_%s", name);
	return elf_file_section(file, plain, NULL) ?: elf_file_section(file, compressed, NULL);
}

static struct span span_of(const Elf_Data *data)
{
	return data && data->d_buf ? (struct span){ data->d_buf, data->d_size }
				   : (struct span){ 0 };
}

struct span elf_section_bytes(Elf_Scn *section)
{
	return span_of(section ? elf_rawdata(section, NULL) : NULL);
}

struct span elf_file_bytes_at(const struct elf_file *file, uint64_t address, uint64_t max_size)
{
	const struct elf_segment *segment = elf_file_segment_at(file, address);
	if (!segment)
		return (struct span){ 0 };

	uint64_t skipped = address - segment->address;
	return span_of(elf_getdata_rawchunk(file->elf, (int64_t)(segment->offset + skipped),
					    MIN(max_size, segment->size - skipped), ELF_T_BYTE));
}
