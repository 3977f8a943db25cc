/* A Go process's memory, all of it variables; and the same bytes as a stored list of goroutines. */
#include "made_up_memory.h"
#include "perfdata/goroutines.h"
#include "runtime/go/timers.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const uint64_t *words = made_up_memory(data, size, (const char *const[]){ NULL });
	struct go_process process = {
		.memory.pid = (uint32_t)getpid(),
		.program.variables = { (uintptr_t)words, (uintptr_t)(words + MADE_UP_WORDS) },
		/* Half of the inputs begin where the search would end. */
		.goroutines = size % 2 ? (uintptr_t)words : 0,
		.processors = size % 2 ? (uintptr_t)(words + 3) : 0,
	};
	struct goroutines goroutines = { 0 }, copy = { 0 };

	for (uint64_t i = 0; i < LANDMARK_COUNT; i++)
		process.program.landmarks[i] = (struct go_range){ i * 1024, (i + 1) * 1024 };
	goroutines_read(&process, &goroutines);

	struct next_timer timer = timers_find_next(&process, &goroutines);
	if (!goroutines_copy(&goroutines, &copy) ||
	    (timer.goroutine && !goroutines_find(&copy, timer.goroutine)))
		abort();
	ARRAY_FOR_EACH(goroutine, copy.parked)
		if (goroutine->first_frame + goroutine->depth > copy.frames.count)
			abort();

	struct cursor section = cursor_over(data, size, false);
	for (struct parked_group group; parked_group_next(&section, &group);)
		continue;

	goroutines_release(&goroutines);
	goroutines_release(&copy);
	target_memory_release(&process.memory);
	return 0;
}
