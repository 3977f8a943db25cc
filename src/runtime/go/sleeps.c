#include "runtime/go/sleeps.h"

#include "base/units.h"
#include "runtime/interface/observer.h"

#define MAX_KEPT_SIZE (4 * MIB)
/* A server that has nothing to do is looked at less often. */
#define LONG_SLEEP_NS (5 * NS_PER_S)
#define LONG_SLEEP_LOOK_INTERVAL_NS (25 * NS_PER_MS)

static size_t size_of(const struct sleep *sleep)
{
	return sleep->goroutines.parked.capacity * sizeof(struct goroutine) +
	       sleep->goroutines.frames.capacity * sizeof(uint64_t);
}

static void drop_oldest(struct sleeps *sleeps)
{
	struct sleep *oldest = &sleeps->recent[sleeps->first++ % MAX_SLEEPS];

	sleeps->bytes -= size_of(oldest);
	goroutines_release(&oldest->goroutines);
}

static void sleeps_read(struct sleeps *sleeps, uint64_t now_ns)
{
	struct sleep sleep = { .first_ns = now_ns, .last_ns = now_ns };
	enum goroutines_status status = goroutines_read(&sleeps->process, &sleep.goroutines);

	if (status == GOROUTINES_READ)
		sleep.timer = timers_find_next(&sleeps->process, &sleep.goroutines);
	target_memory_forget(&sleeps->process.memory);
	sleeps->missed_ns = status == GOROUTINES_NOT_FOUND ? now_ns : 0;
	sleeps->is_read = true;
	/* If it ran meanwhile, what was read may be torn. */
	sleeps->is_kept = status == GOROUTINES_READ &&
			  target_cpu_ns(&sleeps->process.memory) == sleeps->cpu_ns;
	if (!sleeps->is_kept) {
		goroutines_release(&sleep.goroutines);
		return;
	}
	while (sleeps->end - sleeps->first == MAX_SLEEPS || sleeps->bytes > MAX_KEPT_SIZE)
		drop_oldest(sleeps);
	sleeps->recent[sleeps->end++ % MAX_SLEEPS] = sleep;
	sleeps->bytes += size_of(&sleep);
}

uint64_t sleeps_look(struct sleeps *sleeps)
{
	uint64_t cpu_ns = target_cpu_ns(&sleeps->process.memory), now_ns = monotonic_ns();

	if (TAKE_LEAVING(sleeps->cpu_ns, cpu_ns) != cpu_ns) {
		sleeps->still_since_ns = now_ns;
		sleeps->is_read = sleeps->is_kept = false;
	} else if (!sleeps->is_read) {
		sleeps_read(sleeps, now_ns);
	} else if (sleeps->is_kept) {
		sleeps->recent[(sleeps->end - 1) % MAX_SLEEPS].last_ns = now_ns;
	}
	if (!cpu_ns || sleeps->process.memory.os_code)
		return OBSERVER_NEVER;
	return now_ns - sleeps->still_since_ns < LONG_SLEEP_NS ? SLEEP_LOOK_INTERVAL_NS
							       : LONG_SLEEP_LOOK_INTERVAL_NS;
}

const struct sleep *sleeps_find(const struct sleeps *sleeps, uint64_t begin_ns, uint64_t end_ns)
{
	for (size_t i = sleeps->end; i > sleeps->first; i--) {
		const struct sleep *sleep = &sleeps->recent[(i - 1) % MAX_SLEEPS];

		if (sleep->first_ns <= end_ns)
			return sleep->last_ns >= begin_ns ? sleep : NULL;
	}
	return NULL;
}

void sleeps_release(struct sleeps *sleeps)
{
	while (sleeps->first < sleeps->end)
		drop_oldest(sleeps);
	target_memory_release(&sleeps->process.memory);
}
