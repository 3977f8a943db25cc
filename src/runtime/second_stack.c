#include "runtime/second_stack.h"

#include "runtime/interface/target_memory.h"

static bool read_thread(uint32_t tid, uint64_t address, void *out, size_t size)
{
	struct target_memory memory = { .pid = tid };
	bool is_read = target_read_now(&memory, address, out, size) == size;

	target_memory_release(&memory);
	return is_read;
}

#define STACK_SEARCH_LOOP static
#include <offcpu_second_stack.h>

void second_stack_capture_remote(uint32_t tid, const struct wire_stack_clues *clues,
				 struct buffer *out)
{
	struct wire_second_stack head;
	size_t size = clues->sp ? find_second_stack(tid, clues, &head) : 0;
	uint8_t *room = size ? buffer_extend(out, sizeof(head) + size) : NULL;

	if (room && read_thread(tid, head.address, room + sizeof(head), size))
		memcpy(room, &head, sizeof(head));
	else if (room)
		out->size -= sizeof(head) + size;
}

struct latest_copy {
	uint64_t time_ns;
	struct wire_second_stack head;
	struct buffer bytes;
	struct stack_dump dump;
};

static struct error *create(UNUSED const struct runtime_context *context, void **self)
{
	*self = calloc(1, sizeof(struct latest_copy));
	return *self ? NULL : error_no_memory();
}

static void destroy(void *self)
{
	struct latest_copy *copy = self;

	buffer_release(&copy->bytes);
	free(copy);
}

static struct error *update(void *self, const struct record *rec)
{
	struct latest_copy *copy = self;
	struct wire_second_stack head;

	if (rec->type != RECORD_CAPTURED || rec->misc != WIRE_SECOND_STACK ||
	    rec->size < sizeof(head))
		return NULL;
	memcpy(&head, rec->data, sizeof(head));
	if (rec->time != copy->time_ns || head.thread_sp != copy->head.thread_sp ||
	    head.address != copy->head.address + copy->bytes.size) {
		copy->time_ns = rec->time;
		copy->head = head;
		buffer_clear(&copy->bytes);
	}
	buffer_put(&copy->bytes, rec->data + sizeof(head), rec->size - sizeof(head));
	return buffer_check(&copy->bytes);
}

static struct error *prepare(void *self, struct runtime_sample *sample)
{
	struct latest_copy *copy = self;

	if (sample->who.time != copy->time_ns || sample->input.dump.address != copy->head.thread_sp)
		return NULL;
	copy->dump = (struct stack_dump){ .address = copy->head.address,
					  .bytes = { copy->bytes.data, copy->bytes.size } };
	sample->input.dump.second = &copy->dump;
	sample->input.goroutine_pc = copy->head.goroutine_pc;
	return NULL;
}

const struct runtime second_stack_runtime = {
	.create = create,
	.destroy = destroy,
	.update = update,
	.prepare = prepare,
};
