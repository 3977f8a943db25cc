/*
 * Usage: odd_recording PROGRAM [TRAIT]... >FILE
 * A recording of 100 samples in PROGRAM, with traits that this machine's perf cannot give it:
 *   big-endian  32-bit   from such a producer
 *   zstd2                records of type 83, cut in the middle of samples
 *   bomb                 such records, which grow to 32,000 times their size
 *   unknown              a record and a feature section from a later perf
 */
#include "perf_bytes.h"

#define SAMPLES 100
#define HEADER_SIZE 104
#define DATA_OFFSET (HEADER_SIZE + 8 + ATTR_SIZE + 16)
#define PIECE_SIZE 333 /* no multiple of a sample's 40 */

enum {
	HOSTNAME = 3,
	NRCPUS = 7,
	COMPRESSED = 27,
	UNKNOWN_FEATURE = 200,
	UNKNOWN_TYPE = 50
};

struct bytes {
	char *data;
	size_t size;
};

static char **traits;

static bool has(const char *trait)
{
	return has_trait(traits, trait);
}

static void begin(struct bytes *bytes)
{
	out = open_memstream(&bytes->data, &bytes->size);
	if (!out)
		abort();
}

static void put_records(const char *program)
{
	put_mmap2(program, 0x400000, 0, TRAILER_SIZE, 1);
	for (int i = 0; i < SAMPLES; i++)
		put_sample(0x400010, 1000000 + 1000 * i);
	if (has("unknown")) {
		put_header(UNKNOWN_TYPE, 0, 16 + TRAILER_SIZE);
		fputs("a later record..", out);
		put_trailer(TRAILER_SIZE, 2000000);
	}
}

static void put_block_header(size_t size, int kind)
{
	for (int byte = 0; byte < 3; byte++)
		putc((int)((size << 3 | (size_t)kind << 1) >> 8 * byte & 0xff), out);
}

static void put_piece(const char *bytes, size_t size, size_t blocks_of_0x28)
{
	size_t total = (size ? 3 + size : 0) + 4 * blocks_of_0x28;
	static const char *frame_start = "\x28\xb5\x2f\xfd\x00\x38";
	size_t start_size = frame_start ? 6 : 0;

	put_header(TYPE_COMPRESSED2, 0, 8 + padded(start_size + total));
	put(start_size + total, 8);
	if (frame_start)
		fwrite(frame_start, 1, start_size, out);
	frame_start = NULL;
	if (size) {
		put_block_header(size, 0); /* stored as it is */
		fwrite(bytes, 1, size, out);
	}
	while (blocks_of_0x28--) {
		put_block_header(128 * 1024, 1); /* one byte, repeated: that makes valid records */
		putc(0x28, out);
	}
	put_zeros(padded(start_size + total) - start_size - total);
}

static struct bytes make_data(const char *program)
{
	struct bytes plain, packed;

	begin(&plain);
	put_records(program);
	fclose(out);
	if (!has("zstd2") && !has("bomb"))
		return plain;

	begin(&packed);
	for (size_t at = 0; at < plain.size; at += PIECE_SIZE)
		put_piece(plain.data + at,
			  plain.size - at < PIECE_SIZE ? plain.size - at : PIECE_SIZE, 0);
	for (int i = 0; has("bomb") && i < 100; i++)
		put_piece(NULL, 0, 16000);
	fclose(out);
	free(plain.data);
	return packed;
}

static void put_feature(int number)
{
	if (number == HOSTNAME) {
		put(8, 4);
		fwrite("far-off", 1, 8, out);
	} else if (number == NRCPUS) {
		put(2, 4);
		put(2, 4);
	} else if (number == COMPRESSED) {
		for (const int *field = (int[]){ 0, 1, 1, 1, 1 << 19, -1 }; *field >= 0; field++)
			put((uint64_t)*field, 4);
	} else {
		fputs("a later feature", out);
	}
}

static void put_file_header(size_t data_size, const int *features, int count)
{
	int word_bits = has("32-bit") ? 32 : 64;
	const uint64_t fields[] = { MAGIC,
				    HEADER_SIZE,
				    ATTR_SIZE + 16,
				    HEADER_SIZE + 8,
				    ATTR_SIZE + 16,
				    DATA_OFFSET,
				    data_size,
				    0,
				    0 };

	for (size_t i = 0; i < sizeof(fields) / sizeof(*fields); i++)
		put(fields[i], 8);
	for (int word = 0; word < 256 / word_bits; word++) {
		uint64_t bits = 0;

		for (int i = 0; i < count; i++)
			if (features[i] / word_bits == word)
				bits |= 1ULL << features[i] % word_bits;
		put(bits, word_bits / 8);
	}
	put(7, 8); /* the event's id */
	put_attr(ATTR_SIZE);
	put(HEADER_SIZE, 8);
	put(8, 8);
}

int main(int argc, char **argv)
{
	int features[4] = { HOSTNAME, NRCPUS }, count = 2;
	struct bytes sections[4];

	if (argc < 2)
		return 2;
	traits = argv + 2;
	big_endian = has("big-endian");
	if (has("zstd2") || has("bomb"))
		features[count++] = COMPRESSED;
	if (has("unknown"))
		features[count++] = UNKNOWN_FEATURE;
	for (int i = 0; i < count; i++) {
		begin(&sections[i]);
		put_feature(features[i]);
		fclose(out);
	}

	struct bytes data = make_data(argv[1]);
	size_t offset = DATA_OFFSET + data.size + 16 * (size_t)count;
	out = stdout;
	put_file_header(data.size, features, count);
	fwrite(data.data, 1, data.size, out);
	for (int i = 0; i < count; offset += sections[i++].size) {
		put(offset, 8);
		put(sections[i].size, 8);
	}
	for (int i = 0; i < count; i++)
		fwrite(sections[i].data, 1, sections[i].size, out);
	return fflush(out) != 0;
}
