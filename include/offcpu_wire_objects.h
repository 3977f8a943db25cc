/* What bpf/objects.h tells the recorder: the system call of a wait, and what it was made on. */
#pragma once

#include <linux/types.h>

enum wire_objects_section {
	WIRE_OBJECTS_SECTIONS = 0x100,
};

struct wire_objects_settings {
	__u8 off;
};
