/* What bpf/python.h tells the recorder: CPython's frames, and the code objects that they run. */
#pragma once

#include <linux/types.h>

enum wire_python_section {
	WIRE_PYTHON_SECTIONS = 0x300,
};

struct wire_python_settings {
	__u8 off;
};

/* Kept for each followed thread. It is zero at the thread's birth, and again after an exec. */
struct wire_python_thread {
	__u64 state;
};
