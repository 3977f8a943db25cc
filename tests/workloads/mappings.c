/* mappings COUNT [FILE]: maps a file (this program) as code COUNT times, then sleeps 300 ms. */
#include "measure.h"

#include <fcntl.h>
#include <sys/mman.h>

static SITE void after_mapping(struct site *site)
{
	sleep_at(site, 300000);
}

int main(int argc, char **argv)
{
	int fd = open(argc > 2 ? argv[2] : argv[0], O_RDONLY);
	struct site site = { 0 };

	MUST(fd >= 0);
	for (long count = number_argument(argc, argv, 1, 1000); count > 0; count--)
		MUST(mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0) != MAP_FAILED);
	after_mapping(&site);
	site_print(&site, "after_mapping");
	return 0;
}
