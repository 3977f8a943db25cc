/*
 * Records a part of this program, and prints where it waited. Run it as root.
 *
 *     cc -o record_self record_self.c $(pkg-config --cflags --libs offcpu)
 */
#include <offcpu.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void check(struct offcpu_error *error)
{
	if (error) {
		fprintf(stderr, "%s\n", offcpu_error_message(error));
		offcpu_error_free(error);
		exit(1);
	}
}

static void code_under_test(void)
{
	usleep(100000);
}

int main(void)
{
	struct offcpu_recording *recording;
	struct offcpu_waits *waits;
	const struct offcpu_wait *wait;

	check(offcpu_start(NULL, &recording));
	code_under_test();
	check(offcpu_stop(recording, &waits));

	for (size_t i = 0; (wait = offcpu_waits_at(waits, i)); i++) {
		printf("%.1f ms, %s:", (double)wait->ns / 1e6, wait->reason);
		for (size_t frame = 0; frame < wait->user_depth; frame++)
			printf(" %s", wait->stack[frame]);
		putchar('\n');
	}
	offcpu_waits_free(waits);
	return 0;
}
