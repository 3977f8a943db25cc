#include "runtime/python/remote.h"

#include <sys/auxv.h>
#include <sys/uio.h>

typedef struct remote *python_handle;
#define PYTHON_STEP static UNUSED
#define PYTHON_BOUND(value) ((void)0)
#include <python_walk.h>

struct remote {
	uint32_t tid;
	struct python_walk walk;
	struct wire_python_stack stack;
	uint64_t codes[WIRE_PYTHON_MAX_CODES_SIZE / sizeof(uint64_t)];
};

PYTHON_INLINE struct python_walk *python_walk_of(python_handle remote)
{
	return &remote->walk;
}

PYTHON_INLINE struct wire_python_stack *python_stack_of(python_handle remote)
{
	return &remote->stack;
}

PYTHON_INLINE __u8 *python_codes_of(python_handle remote)
{
	return (__u8 *)remote->codes;
}

PYTHON_INLINE bool python_read(python_handle remote, void *to, __u32 size, __u64 from)
{
	struct iovec local = { to, size }, theirs = { (void *)(uintptr_t)from, size };

	return process_vm_readv((pid_t)remote->tid, &local, 1, &theirs, 1, 0) == (ssize_t)size;
}

void python_capture_remote(uint32_t tid, uint64_t thread_pointer, struct buffer *stack,
			   struct buffer *codes)
{
	AUTO_FREE struct remote *remote = malloc(sizeof(*remote));

	if (!remote)
		return;
	remote->tid = tid;
	remote->walk = (struct python_walk){ .thread_pointer = thread_pointer,
					     .seed = getauxval(AT_RANDOM) };
	if ((python_find_by_key(remote) || python_find_unmarked(remote, thread_pointer)) &&
	    python_take_stack(remote)) {
		buffer_put(stack, &remote->stack, python_stack_size(&remote->stack));
		buffer_put(codes, remote->codes, remote->walk.codes_size);
	}
}
