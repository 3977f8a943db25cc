/*
 * Usage: assembly MICROSECONDS
 * Sleeps under code that is mapped as .NET maps a precompiled assembly: from a file that is not
 * ELF.
 */
#include <fcntl.h>
#include <sys/mman.h>

#include "timed.h"

/* Makes a frame record, and calls its first argument. */
#ifdef __x86_64__
static const uint8_t code[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3 };
#else
static const uint32_t code[] = { 0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0 };
#endif

#define CODE_OFFSET 512

static long microseconds;
static struct site site;

static SITE void native(void)
{
	TIMED(site, usleep(microseconds));
}

int main(int argc, char **argv)
{
	int fd = open("Managed.dll", O_RDWR | O_CREAT | O_TRUNC, 0600);

	microseconds = number_argument(argc, argv, 1, 0);
	MUST(write(fd, "MZ", 2) == 2 && pwrite(fd, code, sizeof(code), CODE_OFFSET) > 0);

	char *image =
		mmap(NULL, CODE_OFFSET + sizeof(code), PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
	MUST(image != MAP_FAILED);
	((void (*)(void (*)(void)))(image + CODE_OFFSET))(native);
	site_print(&site, "managed");
	return 0;
}
