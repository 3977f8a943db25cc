#include "record/host/call_memory.h"

#include <sys/uio.h>

void call_memory_read(uint32_t tid, const struct wire_call *call, struct buffer *out)
{
	struct wire_call_memory memory = { 0 };
	bool any = false;

	for (size_t i = 0; i < POINTEE_COUNT; i++) {
		struct iovec here = { memory.words[i], sizeof(memory.words[i]) };
		struct iovec there = { (void *)(uintptr_t)call->pointers[i], here.iov_len };

		any |= call->pointers[i] &&
		       process_vm_readv((pid_t)tid, &here, 1, &there, 1, 0) > 0;
	}
	if (any)
		buffer_put(out, &memory, sizeof(memory));
}
