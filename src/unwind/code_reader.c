#include "unwind/code_reader.h"

#define BLOCK_SIZE 4096

/* Blocks overlap, so that no read needs two. */
struct block {
	size_t size;
	uint8_t bytes[BLOCK_SIZE + CODE_SPAN_SIZE];
};

static void fill(struct block *block, const struct elf_source *source, uint64_t offset)
{
	AUTO_CLOSE int fd = -1;
	AUTO(error_free)
	struct error *err = locator_open(source->locator, source->process, source->file, &fd);
	ssize_t size = err ? 0 : pread(fd, block->bytes, sizeof(block->bytes), (off_t)offset);

	block->size = size > 0 ? (size_t)size : 0;
}

static struct span read_code(const struct code_reader *reader, const struct elf_segment *segment,
			     uint64_t skipped, uint64_t size)
{
	uint64_t offset = segment->offset + skipped, at = offset % BLOCK_SIZE, start = offset - at;
	bool added;
	struct block *block =
		table_intern(reader->blocks, &start, sizeof(start), sizeof(*block), &added);

	if (block && added)
		fill(block, reader->source, start);
	if (!block || at >= block->size)
		return (struct span){ 0 };
	return (struct span){ block->bytes + at, MIN(size, block->size - at) };
}

struct span code_at(const struct code_reader *reader, uint64_t address)
{
	const struct elf_segment *segment = elf_file_segment_at(reader->layout, address);
	if (!segment || !segment->executable)
		return (struct span){ 0 };

	uint64_t skipped = address - segment->address;
	return read_code(reader, segment, skipped, MIN(CODE_SPAN_SIZE, segment->size - skipped));
}

struct span code_before(const struct code_reader *reader, uint64_t address)
{
	const struct elf_segment *segment = elf_file_segment_at(reader->layout, address - 1);
	if (!segment || !segment->executable)
		return (struct span){ 0 };

	uint64_t end = address - segment->address, size = MIN(CODE_SPAN_SIZE, end);
	struct span code = read_code(reader, segment, end - size, size);
	return code.size == size ? code : (struct span){ 0 };
}

size_t code_blocks_size(const struct table *blocks)
{
	return table_count(blocks) * sizeof(struct block);
}
