#include "locate/archive_reader.h"

#include <endian.h>
#include <fcntl.h>
#include <inttypes.h>
#include <zstd.h>

#include "base/copy.h"
#include "base/io.h"
#include "base/safe_open.h"
#include "base/text.h"
#include "base/units.h"
#include "locate/archive_format.h"
#include "locate/cache.h"
#include "locate/file_match.h"

#define CHUNK_SIZE (128 << 10)
#define MAX_MEMBERS 200000
#define MAX_NAME_SIZE (16 << 10)
#define RECENT_MEMBERS 4
#define MAX_RATIO 1000
#define BYTES_AT_ANY_RATIO (256 * MIB)

struct member {
	uint64_t offset, size;
};

struct archive {
	int spool; /* all members but the recording */
	uint64_t spool_size;
	struct table members; /* "ID/NAME", or the whole name of a file with no id */
	/* Some files are opened again and again, for a little each time. */
	struct {
		const struct member *member;
		int fd;
	} recent[RECENT_MEMBERS];
	size_t opened;
};

struct unpacker {
	int fd, recording;
	ZSTD_DCtx *zstd;
	ZSTD_inBuffer input;
	uint64_t bytes_in, bytes_out;
	bool frame_ended, input_ended;
	struct buffer name; /* of the next member, where a header of its own gave it */
	uint64_t size;	    /* the same, or 0 */
	uint8_t compressed[CHUNK_SIZE], plain[CHUNK_SIZE];
};

bool archive_detect(int fd)
{
	uint32_t magic = 0;
	int peek[2];

	if (pread(fd, &magic, sizeof(magic), 0) < 0 && errno == ESPIPE &&
	    pipe2(peek, O_CLOEXEC) == 0) {
		if (tee(fd, peek[1], sizeof(magic), 0) <= 0 ||
		    read(peek[0], &magic, sizeof(magic)) < 0)
			magic = 0;
		close(peek[0]);
		close(peek[1]);
	}
	return le32toh(magic) == ZSTD_MAGICNUMBER;
}

static void unpacker_free(struct unpacker *unpacker)
{
	ZSTD_freeDCtx(unpacker->zstd);
	buffer_release(&unpacker->name);
	fd_close(&unpacker->recording);
	free(unpacker);
}

DEFINE_CLEANUP(struct unpacker *, unpacker_free)

static struct error *cut_short(const struct unpacker *unpacker)
{
	return error_new("the archive is cut short at byte %" PRIu64 "; copy it again",
			 unpacker->bytes_in);
}

static struct error *damaged(const struct unpacker *unpacker, const char *cause)
{
	return error_new("the archive is damaged near byte %" PRIu64 ": %s",
			 unpacker->bytes_in - (unpacker->input.size - unpacker->input.pos), cause);
}

/* Adds to output, or sets input_ended. */
static struct error *decompress(struct unpacker *unpacker, ZSTD_outBuffer *output)
{
	for (size_t before = output->pos; output->pos == before;) {
		size_t consumed = unpacker->input.pos;
		size_t wanted = ZSTD_decompressStream(unpacker->zstd, output, &unpacker->input);

		if (ZSTD_isError(wanted))
			return damaged(unpacker, ZSTD_getErrorName(wanted));
		if (output->pos > before || unpacker->input.pos > consumed) {
			unpacker->frame_ended = wanted == 0;
			unpacker->bytes_out += output->pos - before;
			continue;
		}

		ssize_t n =
			TEMP_FAILURE_RETRY(read(unpacker->fd, unpacker->compressed, CHUNK_SIZE));
		if (n < 0)
			return error_os(errno, "cannot read");
		unpacker->input = (ZSTD_inBuffer){ unpacker->compressed, (size_t)n, 0 };
		unpacker->bytes_in += (uint64_t)n;
		unpacker->input_ended = n == 0;
		if (n == 0)
			break;
	}
	if (unpacker->bytes_out > BYTES_AT_ANY_RATIO + MAX_RATIO * unpacker->bytes_in)
		return error_new("the archive unpacks to more than the limit of %d times its size",
				 MAX_RATIO);
	return NULL;
}

static struct error *take(struct unpacker *unpacker, void *bytes, size_t size)
{
	for (ZSTD_outBuffer output = { bytes, size, 0 }; output.pos < size;) {
		TRY(decompress(unpacker, &output));
		if (unpacker->input_ended)
			return cut_short(unpacker);
	}
	return NULL;
}

/* Takes a member's bytes and their padding. `to` is -1 to pass over them. */
static struct error *take_content(struct unpacker *unpacker, uint64_t size, int to)
{
	for (uint64_t left = size; left;) {
		size_t step = (size_t)MIN(left, CHUNK_SIZE);

		TRY(take(unpacker, unpacker->plain, ALIGN_UP(step, TAR_BLOCK)));
		struct error *err = to < 0 ? NULL : write_all(to, unpacker->plain, step);
		if (err)
			return error_advise(error_wrap(err, "unpacking"),
					    "set TMPDIR to a directory with more room");
		left -= step;
	}
	return NULL;
}

static uint64_t number_in(const char *field, size_t size)
{
	char text[16] = { 0 };
	uint64_t value = 0;

	if (!((unsigned char)field[0] & 0x80))
		return strtoull(memcpy(text, field, size), NULL, 8);
	for (size_t i = 1; i < size; i++) /* GNU tar's form for large numbers */
		value = value << 8 | (unsigned char)field[i];
	return value;
}

/* Each is "LENGTH KEY=VALUE\n". */
static struct error *parse_pax(struct unpacker *unpacker, char *text, size_t size)
{
	for (char *end = text + size; text < end;) {
		char *key;
		uint64_t length = strtoull(text, &key, 10);

		if (*key++ != ' ' || length > (uint64_t)(end - text) || key >= text + length)
			return damaged(unpacker, "a bad extended header");
		text += length;
		text[-1] = '\0';
		if (starts_with(key, "size="))
			unpacker->size = strtoull(key + strlen("size="), NULL, 10);
		if (starts_with(key, "path=")) {
			buffer_clear(&unpacker->name);
			buffer_printf(&unpacker->name, "%s", key + strlen("path="));
		}
	}
	return NULL;
}

static struct error *take_extension(struct unpacker *unpacker, char type, uint64_t size)
{
	char *text = (char *)unpacker->plain;

	if (size > MAX_NAME_SIZE)
		return damaged(unpacker, "a name is too long");
	TRY(take_content(unpacker, size, -1));
	text[size] = '\0';
	if (type == TAR_PAX_TYPE)
		return parse_pax(unpacker, text, size);
	buffer_clear(&unpacker->name);
	buffer_printf(&unpacker->name, "%s", text);
	return NULL;
}

static const char *name_of(struct unpacker *unpacker, const struct tar_header *header)
{
	bool has_prefix = header->prefix[0] && memcmp(header->magic, TMAGIC, TMAGLEN) == 0;

	if (!unpacker->name.size)
		buffer_printf(&unpacker->name, "%.*s%s%.*s",
			      has_prefix ? (int)sizeof(header->prefix) : 0, header->prefix,
			      has_prefix ? "/" : "", (int)sizeof(header->name), header->name);

	const char *name = buffer_string(&unpacker->name);
	return starts_with(name, "./") ? name + 2 : name;
}

/* NULL for a member that we have no use for. */
static const char *key_of(const char *name)
{
	if (starts_with(name, ARCHIVE_UNIDENTIFIED "/"))
		return name;
	if (!starts_with(name, ARCHIVE_CACHE))
		return NULL;

	const char *slash = memrchr(name, '/', (size_t)(strrchr(name, '/') - name));
	return slash ? slash + 1 : NULL;
}

static struct error *take_file(struct unpacker *unpacker, struct archive *archive, const char *name,
			       uint64_t size)
{
	const char *key = key_of(name);

	if (strcmp(name, ARCHIVE_RECORDING) == 0 && unpacker->recording < 0) {
		TRY(temporary_file_new(&unpacker->recording));
		return take_content(unpacker, size, unpacker->recording);
	}
	if (!key)
		return take_content(unpacker, size, -1);

	struct member *member =
		table_intern(&archive->members, key, strlen(key), sizeof(*member), NULL);
	if (!member)
		return error_no_memory();
	*member = (struct member){ archive->spool_size, size };
	archive->spool_size += size;
	return take_content(unpacker, size, archive->spool);
}

static struct error *take_member(struct unpacker *unpacker, struct archive *archive,
				 const struct tar_header *header)
{
	uint64_t size = number_in(header->size, sizeof(header->size));

	if (header->type == TAR_PAX_TYPE || header->type == TAR_LONG_NAME_TYPE)
		return take_extension(unpacker, header->type, size);

	const char *name = name_of(unpacker, header);
	TRY(buffer_check(&unpacker->name));
	size = TAKE_LEAVING(unpacker->size, 0) ?: size;
	TRY(header->type == REGTYPE || header->type == AREGTYPE
		    ? take_file(unpacker, archive, name, size)
		    : take_content(unpacker, size, -1));
	buffer_clear(&unpacker->name);
	return NULL;
}

/* Reads on to zstd's checksum. */
static struct error *take_end(struct unpacker *unpacker)
{
	while (!unpacker->frame_ended && !unpacker->input_ended)
		TRY(decompress(unpacker, &(ZSTD_outBuffer){ unpacker->plain, CHUNK_SIZE, 0 }));
	return unpacker->frame_ended ? NULL : cut_short(unpacker);
}

static struct error *take_members(struct unpacker *unpacker, struct archive *archive)
{
	for (size_t count = 0; count < MAX_MEMBERS; count++) {
		struct tar_header header;

		TRY(take(unpacker, &header, sizeof(header)));
		if (!header.name[0] && !header.checksum[0])
			return take_end(unpacker);
		if (number_in(header.checksum, sizeof(header.checksum)) != tar_checksum(header))
			return count ? damaged(unpacker, "a bad header")
				     : error_new(
					       "it is compressed, but is no archive; unpack it with zstd -d");
		TRY(take_member(unpacker, archive, &header));
	}
	return error_new("the archive has more than the limit of %d members", MAX_MEMBERS);
}

struct error *archive_read(int fd, struct archive **out, int *recording)
{
	AUTO(unpacker_free) struct unpacker *unpacker = calloc(1, sizeof(*unpacker));
	if (!unpacker)
		return error_no_memory();
	unpacker->fd = fd;
	unpacker->recording = -1;
	unpacker->zstd = ZSTD_createDCtx();

	AUTO(archive_free) struct archive *archive = malloc(sizeof(*archive));
	if (archive)
		*archive = (struct archive){ .spool = -1 };
	if (!archive || !unpacker->zstd)
		return error_no_memory();
	TRY(temporary_file_new(&archive->spool));
	TRY(take_members(unpacker, archive));
	if (unpacker->recording < 0)
		return error_new("the archive holds no " ARCHIVE_RECORDING
				 "; make one with 'offcpu-rec archive'");
	lseek(unpacker->recording, 0, SEEK_SET);
	*recording = TAKE_FD(unpacker->recording);
	*out = TAKE(archive);
	return NULL;
}

void archive_free(struct archive *archive)
{
	if (!archive)
		return;
	for (size_t i = 0; i < MIN(archive->opened, RECENT_MEMBERS); i++)
		close(archive->recent[i].fd);
	fd_close(&archive->spool);
	table_release(&archive->members);
	free(archive);
}

static int open_member(struct archive *archive, const struct buffer *key)
{
	const struct member *member =
		archive ? table_find(&archive->members, key->data, key->size) : NULL;
	int fd = -1;

	if (!member)
		return -1;
	for (size_t i = 0; i < RECENT_MEMBERS; i++)
		if (archive->recent[i].member == member)
			return reopen(archive->recent[i].fd);
	error_free(memory_file_copy(archive->spool, member->offset, member->size, &fd));
	if (fd < 0)
		return -1;

	size_t slot = archive->opened++ % RECENT_MEMBERS;
	if (archive->recent[slot].member)
		close(archive->recent[slot].fd);
	archive->recent[slot].member = member;
	archive->recent[slot].fd = fd;
	return reopen(fd);
}

int archive_open_entry(struct archive *archive, const struct build_id *id, const char *name)
{
	AUTO_BUFFER struct buffer key = { 0 };

	if (archive)
		buffer_printf(&key, "%s/%s", build_id_text(id).text, name);
	return open_member(archive, &key);
}

void archive_name_unidentified(struct buffer *out, const struct file *file)
{
	struct build_id key = file_inode_key(file);

	buffer_printf(out, ARCHIVE_UNIDENTIFIED "/");
	cache_entry_path(out, file->path, &key);
}

int archive_open_unidentified(struct archive *archive, const struct file *file)
{
	AUTO_BUFFER struct buffer key = { 0 };

	if (archive && !file->id_in_mapping)
		archive_name_unidentified(&key, file);
	return open_member(archive, &key);
}

int archive_open_path(struct archive *archive, const char *path)
{
	AUTO_BUFFER struct buffer key = { 0 };

	buffer_printf(&key, ARCHIVE_UNIDENTIFIED "%s", path);
	return open_member(archive, &key);
}
