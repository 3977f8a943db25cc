/* Sleeps with $SECRET in a buffer on its stack. Then says so, and waits for standard input. */
#include "measure.h"

static SITE void keep_secret(void)
{
	char buffer[256];

	snprintf(buffer, sizeof(buffer), "%s", getenv("SECRET"));
	usleep(20000);
	MUST(write(STDOUT_FILENO, "waiting\n", 8) == 8 && read(STDIN_FILENO, buffer, 1) >= 0);
}

int main(void)
{
	keep_secret();
	return 0;
}
