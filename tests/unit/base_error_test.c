#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <fcntl.h>
#include <pthread.h>

#include "base/io.h"
#include "base/log.h"

static void each_layer_adds_to_the_message_and_the_code_is_kept(UNUSED void **state)
{
	AUTO(error_free) struct error *err = error_os(EACCES, "cannot open %s", "100%s");

	err = error_advise(error_wrap(err, "step %d", 2), "use sudo");
	assert_string_equal(err->message, "step 2: cannot open 100%s: Permission denied; use sudo");
	assert_int_equal(err->os_code, EACCES);
}

static void out_of_memory_is_an_error_like_any_other(UNUSED void **state)
{
	AUTO(error_free) struct error *err = error_wrap(error_no_memory(), "sorting");

	error_free(error_no_memory());
	assert_string_equal(err->message, "sorting: out of memory");
}

static void the_first_failure_wins(UNUSED void **state)
{
	AUTO(error_free) struct error *err = error_first(NULL, error_new("first"));

	err = error_first(err, error_new("second"));
	assert_string_equal(err->message, "first");
	assert_null(error_first(NULL, NULL));
}

static void failed_reads_and_writes_name_their_cause(UNUSED void **state)
{
	AUTO_BUFFER struct buffer out = { 0 };
	AUTO_CLOSE int full = open("/dev/full", O_WRONLY | O_CLOEXEC);
	AUTO(error_free) struct error *no_space = write_all(full, "x", 1);
	AUTO(error_free) struct error *directory = read_file("/", 10, &out);

	assert_string_equal(no_space->message, "cannot write: No space left on device");
	assert_string_equal(directory->message, "/: cannot read: Is a directory");
}

static const uint8_t more_than_a_pipe_holds[1 << 20];

static void *write_and_close(void *fd)
{
	struct error *err =
		write_all(*(int *)fd, more_than_a_pipe_holds, sizeof(more_than_a_pipe_holds));

	fd_close(fd);
	return err;
}

static void a_non_blocking_pipe_is_waited_for_at_both_ends(UNUSED void **state)
{
	AUTO_BUFFER struct buffer out = { 0 };
	pthread_t writer;
	void *write_error;
	int ends[2];

	assert_int_equal(pipe2(ends, O_NONBLOCK), 0);
	assert_int_equal(pthread_create(&writer, NULL, write_and_close, &ends[1]), 0);
	assert_null(read_to_end(ends[0], sizeof(more_than_a_pipe_holds), &out));
	pthread_join(writer, &write_error);
	fd_close(&ends[0]);
	assert_null(write_error);
	assert_int_equal(out.size, sizeof(more_than_a_pipe_holds));
}

static void keep_message(void *kept, enum log_level level, const char *message)
{
	buffer_printf(kept, "%s%s", level == LOG_WARNING ? "warning: " : "", message);
}

static void a_log_gets_level_and_text_and_no_log_discards(UNUSED void **state)
{
	AUTO_BUFFER struct buffer kept = { 0 };
	struct log log = { keep_message, &kept };

	log_warning(NULL, "unheard");
	log_warning(&log, "%d lost", 3);
	assert_string_equal(buffer_string(&kept), "warning: 3 lost");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_layer_adds_to_the_message_and_the_code_is_kept),
		cmocka_unit_test(out_of_memory_is_an_error_like_any_other),
		cmocka_unit_test(the_first_failure_wins),
		cmocka_unit_test(failed_reads_and_writes_name_their_cause),
		cmocka_unit_test(a_non_blocking_pipe_is_waited_for_at_both_ends),
		cmocka_unit_test(a_log_gets_level_and_text_and_no_log_discards),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
