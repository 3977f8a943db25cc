#include "record/stream/call_timeout.h"

#include <linux/futex.h>

/* Some runtimes say "never" so. */
#define LONGEST_TIMEOUT_NS (NS_PER_S * 3600 * 24 * 20)

uint64_t timeout_rounded(uint64_t ns)
{
	uint64_t unit = 1;

	while (ns / unit >= 100)
		unit *= 10;
	return (ns + unit / 2) / unit * unit;
}

static uint64_t until_deadline(uint64_t deadline_ns, clockid_t clock, uint64_t began_ns)
{
	if (!began_ns || (clock != CLOCK_MONOTONIC && clock != CLOCK_REALTIME))
		return 0;
	if (clock == CLOCK_REALTIME)
		began_ns += clock_now_ns(CLOCK_REALTIME) - monotonic_ns();
	return deadline_ns > began_ns ? timeout_rounded(deadline_ns - began_ns) : 0;
}

static uint64_t of_milliseconds(uint64_t argument)
{
	return (int)argument > 0 ? timeout_rounded((uint32_t)argument * NS_PER_MS) : 0;
}

static uint64_t unbounded_timeout_ns(const struct wire_call *call, const __u64 given[2])
{
	if (given[0] > UINT32_MAX || given[1] >= NS_PER_S)
		return 0;

	uint64_t ns = given[0] * NS_PER_S + given[1] * (call->kind == CALL_SELECT ? NS_PER_US : 1);
	switch (call->kind) {
	case CALL_POLL:
		return of_milliseconds(call->args[2]);
	case CALL_EPOLL:
		return of_milliseconds(call->args[3]);
	case CALL_NANOSLEEP:
		return ns;
	case CALL_CLOCK_NANOSLEEP:
		return call->args[1] & TIMER_ABSTIME
			       ? until_deadline(ns, (clockid_t)call->args[0], call->began_ns)
			       : ns;
	case CALL_FUTEX:
		if ((call->args[1] & FUTEX_CMD_MASK) == FUTEX_WAIT)
			return timeout_rounded(ns);
		return until_deadline(
			ns, call->args[1] & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC,
			call->began_ns);
	default:
		return timeout_rounded(ns);
	}
}

uint64_t call_timeout_ns(const struct wire_call *call, const struct wire_call_memory *memory)
{
	uint64_t ns = unbounded_timeout_ns(call, memory->words[POINTEE_TIMEOUT]);

	return ns < LONGEST_TIMEOUT_NS ? ns : 0;
}
