/* A Go process whose next timer is a context's; and the input as a stored list of goroutines. */
#include "damage.h"
#include "perfdata/goroutines.h"
#include "runtime/go/timers.h"

#define GOROUTINES 4
#define LANDMARK_PC(landmark) (((uint64_t)(landmark) + 1) * 16)

static struct image {
	struct go_slice goroutine_slice, processor_slice;
	uint64_t goroutine_items[GOROUTINES], goroutines[GOROUTINES][14], stacks[GOROUTINES][8];
	uint64_t descriptor[30], processor_item, processor[8], heap[4], timers[2][12];
	uint64_t closure[2], context[6], channel[9], waiter[14];
	uint64_t like_descriptor[6];
} image;

static void make_goroutine(size_t i)
{
	uint64_t *goroutine = image.goroutines[i], *stack = image.stacks[i];

	image.goroutine_items[i] = goroutine[9] = ADDRESS(goroutine);
	goroutine[0] = ADDRESS(stack);
	goroutine[1] = ADDRESS(stack + COUNT_OF(image.stacks[i]));
	goroutine[7] = ADDRESS(stack + 1);
	goroutine[8] = LANDMARK_PC(LANDMARK_PARK);
	goroutine[13] = ADDRESS(stack + 2);
	stack[0] = ADDRESS(image.like_descriptor);
	stack[1] = ADDRESS(image.descriptor);
	stack[2] = ADDRESS(stack + 5);
	stack[3] = LANDMARK_PC(LANDMARK_AWAIT_POLL);
	stack[6] = LANDMARK_PC(LANDMARK_RUN_TEST);
}

static void make_image(void)
{
	image = (struct image){
		.goroutine_slice = { ADDRESS(image.goroutine_items), GOROUTINES, GOROUTINES },
		.processor_slice = { ADDRESS(&image.processor_item), 1, 1 },
		.descriptor = { [3] = ADDRESS(image.goroutines[1]),
				[29] = ADDRESS(image.descriptor) },
		.like_descriptor = { [3] = ADDRESS(image.goroutines[1]) },
		.processor_item = ADDRESS(image.processor),
		.processor = { 0, 0, ADDRESS(image.heap), 2, 2, ADDRESS(image.processor + 8), 0,
			       128 },
		.heap = { ADDRESS(image.timers[0]), 0, ADDRESS(image.timers[1]) },
		/* One of each layout. */
		.timers = { { [2] = 10,
			      [6] = ADDRESS(image.closure),
			      [8] = ADDRESS(&image.processor[1]) },
			    { ADDRESS(image.processor), 20, [8] = 1 } },
		.closure = { 0, ADDRESS(image.context) },
		.context = { [4] = ADDRESS(image.channel) },
		.channel = { [8] = ADDRESS(image.waiter) },
		.waiter = { ADDRESS(image.goroutines[2]), [10] = ADDRESS(image.channel) },
	};
	for (size_t i = 0; i < GOROUTINES; i++)
		make_goroutine(i);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct go_process process = {
		.memory.pid = (uint32_t)getpid(),
		.program.variables = { ADDRESS(&image), ADDRESS(image.goroutine_items) },
	};
	struct goroutines goroutines = { 0 }, copy = { 0 };

	make_image();
	damage(&image, sizeof(image), data, size);
	for (size_t i = 0; i < LANDMARK_COUNT; i++)
		process.program.landmarks[i] =
			(struct go_range){ LANDMARK_PC(i), LANDMARK_PC(i + 1) };
	goroutines_read(&process, &goroutines);

	struct next_timer timer = timers_find_next(&process, &goroutines);
	if (!goroutines_copy(&goroutines, &copy) ||
	    (timer.goroutine && !goroutines_find(&copy, timer.goroutine)))
		abort();
	/* Undamaged, it must be read whole, or the inputs would reach little. */
	if (!size &&
	    (timer.goroutine != ADDRESS(image.goroutines[2]) ||
	     goroutines_find_polled(&copy, ADDRESS(image.descriptor)) != &copy.parked.items[1]))
		abort();

	struct cursor section = cursor_over(data, size, false);
	for (struct parked_group group; parked_group_next(&section, &group);)
		continue;

	goroutines_release(&goroutines);
	goroutines_release(&copy);
	target_memory_release(&process.memory);
	return 0;
}
