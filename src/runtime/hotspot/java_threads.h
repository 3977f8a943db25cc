/* A VM's threads: where each has left Java code, and its name. */
#pragma once

#include "base/array.h"
#include "runtime/hotspot/java_stack.h"

#define JAVA_THREAD_NAME_SIZE 64

/* Zeroed is ready. */
struct java_threads {
	struct table by_identity;
	ARRAY(struct thread_name) former_names;
	uint64_t look_ns, previous_look_ns;
	uint64_t cpu_ns; /* of the process, at the last look */
	/* How to get from a Thread object to its name's bytes, once that is learnt. */
	struct name_path {
		uint32_t reference_size, name, value, length;
	} name_path;
	unsigned name_path_tries;
	struct buffer stack;
	struct java_stack scratch;
};

/* Walks each stack that has changed, so that what will name it is kept in the VM's memory. */
void java_threads_look(struct java_threads *threads, struct vm *vm, const struct arch *arch);
/* The name that the thread whose stack holds the address had at a look in that time; or NULL. */
const char *java_threads_name(const struct java_threads *threads, uint64_t sp, uint64_t begin_ns,
			      uint64_t end_ns);
void java_threads_release(struct java_threads *threads);
