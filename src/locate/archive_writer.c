#include "locate/archive_writer.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <time.h>
#include <zstd.h>

#include "base/io.h"
#include "locate/archive_format.h"

#define CHUNK_SIZE (128 << 10)
#define MAX_OCTAL ((UINT64_C(1) << 33) - 1)

struct archive_writer {
	int fd;
	ZSTD_CCtx *zstd;
	uint64_t now;
	uint8_t plain[CHUNK_SIZE], compressed[CHUNK_SIZE];
};

static const uint8_t zeros[2 * TAR_BLOCK];

struct error *archive_writer_new(int fd, struct archive_writer **out)
{
	AUTO(archive_writer_free) struct archive_writer *writer = calloc(1, sizeof(*writer));

	if (!writer || !(writer->zstd = ZSTD_createCCtx()))
		return error_no_memory();
	writer->fd = fd;
	writer->now = (uint64_t)time(NULL);
	ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_checksumFlag, 1);
	*out = TAKE(writer);
	return NULL;
}

void archive_writer_free(struct archive_writer *writer)
{
	if (writer)
		ZSTD_freeCCtx(writer->zstd);
	free(writer);
}

static struct error *compress(struct archive_writer *writer, const void *bytes, size_t size,
			      ZSTD_EndDirective directive)
{
	ZSTD_inBuffer input = { bytes, size, 0 };
	size_t pending;

	do {
		ZSTD_outBuffer output = { writer->compressed, CHUNK_SIZE, 0 };

		pending = ZSTD_compressStream2(writer->zstd, &output, &input, directive);
		if (ZSTD_isError(pending))
			return error_new("cannot compress: %s", ZSTD_getErrorName(pending));
		TRY(write_all(writer->fd, writer->compressed, output.pos));
	} while (input.pos < size || (directive == ZSTD_e_end && pending));
	return NULL;
}

static struct error *put(struct archive_writer *writer, const void *bytes, size_t size)
{
	return compress(writer, bytes, size, ZSTD_e_continue);
}

static struct error *pad_after(struct archive_writer *writer, uint64_t size)
{
	return put(writer, zeros, (size_t)(ALIGN_UP(size, TAR_BLOCK) - size));
}

static struct error *put_plain_header(struct archive_writer *writer, char type, const char *name,
				      const char *link, uint64_t size)
{
	struct tar_header header = { .mode = "0000600",
				     .uid = "0000000",
				     .gid = "0000000",
				     .type = type,
				     .magic = TMAGIC,
				     .version = { '0', '0' } };

	memcpy(header.name, name, strnlen(name, sizeof(header.name)));
	memcpy(header.link, link, strnlen(link, sizeof(header.link)));
	snprintf(header.size, sizeof(header.size), "%011" PRIo64, size & MAX_OCTAL);
	snprintf(header.mtime, sizeof(header.mtime), "%011" PRIo64, writer->now & MAX_OCTAL);
	snprintf(header.checksum, sizeof(header.checksum), "%06o", tar_checksum(header) & 0777777);
	return put(writer, &header, sizeof(header));
}

/* "LENGTH KEY=VALUE\n", where the length counts its own five digits. */
static void append_pax(struct buffer *pax, const char *key, const char *value)
{
	buffer_printf(pax, "%05zu %s=%s\n", strlen("00000 =\n") + strlen(key) + strlen(value), key,
		      value);
}

/* What does not fit the header goes in an extended one before it. */
static struct error *put_header(struct archive_writer *writer, char type, const char *name,
				const char *link, uint64_t size)
{
	AUTO_BUFFER struct buffer pax = { 0 };
	size_t room = sizeof(((struct tar_header *)NULL)->name);
	char digits[24];

	snprintf(digits, sizeof(digits), "%" PRIu64, size);
	if (strlen(name) > room)
		append_pax(&pax, "path", name);
	if (strlen(link) > room)
		append_pax(&pax, "linkpath", link);
	if (size > MAX_OCTAL)
		append_pax(&pax, "size", digits);
	TRY(buffer_check(&pax));
	if (pax.size) {
		TRY(put_plain_header(writer, TAR_PAX_TYPE, "PaxHeader", "", pax.size));
		TRY(put(writer, pax.data, pax.size));
		TRY(pad_after(writer, pax.size));
	}
	return put_plain_header(writer, type, name, link, size);
}

struct error *archive_writer_add(struct archive_writer *writer, const char *name, int fd)
{
	struct stat status;

	if (fstat(fd, &status) < 0)
		return error_os(errno, "cannot read %s", name);

	uint64_t size = (uint64_t)status.st_size;
	TRY(put_header(writer, REGTYPE, name, "", size));
	for (uint64_t done = 0; done < size;) {
		ssize_t n =
			pread(fd, writer->plain, (size_t)MIN(size - done, CHUNK_SIZE), (off_t)done);

		if (n <= 0)
			return n ? error_os(errno, "cannot read %s", name)
				 : error_new("%s shrank while it was read; try again", name);
		TRY(put(writer, writer->plain, (size_t)n));
		done += (uint64_t)n;
	}
	return pad_after(writer, size);
}

struct error *archive_writer_link(struct archive_writer *writer, const char *name,
				  const char *target)
{
	return put_header(writer, SYMTYPE, name, target, 0);
}

struct error *archive_writer_finish(struct archive_writer *writer)
{
	return compress(writer, zeros, sizeof(zeros), ZSTD_e_end);
}
