/* The input is an archive; or a tar file, which gets right checksums and is compressed first. */
#include "fuzz.h"

#include <zstd.h>

#include "locate/archive_format.h"
#include "locate/archive_reader.h"

static void mend_checksums(uint8_t *tar, size_t size)
{
	for (size_t at = 0; at + TAR_BLOCK <= size; at += TAR_BLOCK) {
		struct tar_header *header = (struct tar_header *)(tar + at);

		if (header->checksum[0] == '0')
			snprintf(header->checksum, sizeof(header->checksum), "%06o",
				 tar_checksum(*header) & 0777777);
	}
}

static int as_archive(const uint8_t *data, size_t size)
{
	AUTO_FREE uint8_t *tar = malloc(size + 1);
	AUTO_FREE uint8_t *packed = malloc(ZSTD_compressBound(size));

	if (!tar || !packed)
		abort();
	mend_checksums(memcpy(tar, data, size), size);
	return fuzz_file(packed, ZSTD_compress(packed, ZSTD_compressBound(size), tar, size, -5));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_CLOSE int fd = fuzz_file(data, size);
	AUTO(archive_free) struct archive *archive = NULL;
	AUTO_CLOSE int recording = -1;

	if (!archive_detect(fd)) {
		fd_close(&fd);
		fd = as_archive(data, size);
	}
	error_free(archive_read(fd, &archive, &recording));

	AUTO_CLOSE UNUSED int entry =
		archive_open_entry(archive, &(struct build_id){ 1, { 0xab } }, "elf");
	AUTO_CLOSE UNUSED int map = archive_open_path(archive, "/tmp/perf-1.map");
	return 0;
}
