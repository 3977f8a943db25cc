/*
 * Usage: damage SEED <FILE >DAMAGED
 * Cuts a file short, or spoils it as disks, transfers and bugs do. The same seed does the same.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_SIZE (16 << 20)
#define HEAD_SIZE 512 /* where the offsets and counts are, with the tail */
#define TAIL_SIZE 4096

static size_t below(size_t bound)
{
	return bound ? (size_t)lrand48() % bound : 0;
}

static size_t somewhere(size_t size)
{
	switch (below(3)) {
	case 0:
		return below(size < HEAD_SIZE ? size : HEAD_SIZE);
	case 1:
		return size - 1 - below(size < TAIL_SIZE ? size : TAIL_SIZE);
	default:
		return below(size);
	}
}

int main(int argc, char **argv)
{
	static const uint64_t extremes[] = { 0,		 1,	    0xffff,    INT32_MAX,
					     UINT32_MAX, INT64_MAX, UINT64_MAX };
	static uint8_t bytes[MAX_SIZE + TAIL_SIZE];
	size_t size = fread(bytes, 1, MAX_SIZE, stdin);

	if (argc != 2 || !size)
		return 2;
	srand48(atol(argv[1]));

	size_t at = somewhere(size), length = 1 + below(size - at < 256 ? size - at : 256);
	switch (below(5)) {
	case 0:
		size = at;
		break;
	case 1:
		for (size_t flips = 1 + below(20); flips; flips--)
			bytes[somewhere(size)] ^= (uint8_t)(1 << below(8));
		break;
	case 2:
		for (size_t words = 1 + below(4); words; words--)
			memcpy(bytes + somewhere(size) / 4 * 4,
			       &extremes[below(sizeof(extremes) / sizeof(*extremes))],
			       4 << below(2));
		break;
	case 3:
		memset(bytes + at, below(2) ? 0xff : 0, length);
		break;
	default:
		size -= length;
		memmove(bytes + at, bytes + at + length, size - at);
	}
	return fwrite(bytes, 1, size, stdout) != size || fflush(stdout) != 0;
}
