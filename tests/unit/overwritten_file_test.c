#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <sys/mman.h>

#include "tape.h"

/* As a shell's > leaves it, and as a copy of a larger file does. */
static void a_live_file_that_was_overwritten_is_an_error(UNUSED void **state)
{
	for (off_t size = 0; size <= 1 << 20; size += 1 << 20) {
		AUTO_TAPE struct tape tape = { 0 };
		AUTO_CLOSE int fd = memfd_create("live", MFD_CLOEXEC);
		AUTO(tool_destroy) struct tool *writer = NULL;

		tape_make_up(&tape, 2, 1);
		assert_no_error(writer_new(
			&(struct writer_options){ .fd = fd, .name = "live", .live = true },
			&writer));
		assert_no_error(tape_play(&tape, writer));
		assert_int_equal(ftruncate(fd, 0), 0);
		assert_int_equal(ftruncate(fd, size), 0);
		assert_error_says(writer->finish(writer), "live: another program has overwritten");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_live_file_that_was_overwritten_is_an_error),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
