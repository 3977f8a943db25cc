#include "record/events/fallback.h"

#include <sys/resource.h>

bool raise_open_file_limit(const struct log *log, enum log_level level)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) < 0 || limit.rlim_cur >= limit.rlim_max)
		return false;
	limit.rlim_cur = limit.rlim_max;
	if (setrlimit(RLIMIT_NOFILE, &limit) < 0)
		return false;
	log_at(log, level, "raised the recorder's limit on open files to %llu",
	       (unsigned long long)limit.rlim_cur);
	return true;
}

/* Clears one bit that a recording can do without, the most recently invented first. */
static const char *drop_optional_bit(struct perf_event_attr *attr)
{
#define DROP(bit)                  \
	if (attr->bit) {           \
		attr->bit = false; \
		return #bit;       \
	}
	DROP(aux_output)
	DROP(exclude_guest)
	DROP(exclude_idle)
	DROP(exclude_hv)
#undef DROP
	return NULL;
}

bool default_fallback(void *context, const struct open_failure *failure)
{
	const struct log *log = context;
	struct event_request *request = failure->request;
	int code = failure->os_code;

	if (failure->mapping) {
		if ((code != EPERM && code != ENOMEM) || request->ring_pages <= RING_MIN_PAGES)
			return false;
		request->ring_pages /= 2;
		log_detail(log, "trying rings of %zu pages for %s", request->ring_pages,
			   request->name);
		return true;
	}
	if (code == EMFILE)
		return raise_open_file_limit(log, LOG_NOTICE);
	if (code != EINVAL && code != EOPNOTSUPP)
		return false;

	const char *bit = drop_optional_bit(&request->attr);
	if (bit)
		log_notice(log, "the kernel refused the event %s; trying without %s", request->name,
			   bit);
	return bit;
}
