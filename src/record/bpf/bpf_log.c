/* libbpf prints through one function for the whole process. We borrow it, and give it back. */
#include <pthread.h>

#include "record/bpf/bpf_state.h"

static const struct log discard = { 0 };
static _Thread_local const struct log *thread_log;
static pthread_mutex_t borrowers_lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned borrowers;
static libbpf_print_fn_t owners_function;

__attribute__((format(printf, 2, 0))) static int print_to_log(enum libbpf_print_level level,
							      const char *format, va_list arguments)
{
	AUTO_FREE char *text = NULL;
	char *rest = NULL;

	if (!thread_log)
		return owners_function ? owners_function(level, format, arguments) : 0;
	if (thread_log == &discard || level == LIBBPF_DEBUG)
		return 0;
	if (vasprintf(&text, format, arguments) < 0) {
		text = NULL;
		return 0;
	}
	for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
		log_detail(thread_log, "%s", line);
	return 0;
}

struct libbpf_logging libbpf_logging_begin(const struct log *log)
{
	struct libbpf_logging logging = { .outer = thread_log };

	thread_log = log ? log : &discard;
	pthread_mutex_lock(&borrowers_lock);
	if (borrowers++ == 0)
		owners_function = libbpf_set_print(print_to_log);
	pthread_mutex_unlock(&borrowers_lock);
	return logging;
}

void libbpf_logging_end(struct libbpf_logging *logging)
{
	pthread_mutex_lock(&borrowers_lock);
	if (--borrowers == 0)
		libbpf_set_print(owners_function);
	pthread_mutex_unlock(&borrowers_lock);
	thread_log = logging->outer;
}
