/*
 * Usage: fake_jvm MICROSECONDS
 * Built as libjvm.so, with its tables exported, it claims to be a Java that nobody knows.
 */
#include "measure.h"

struct field {
	const char *type, *name, *type_of_field;
	int is_static;
	uint64_t offset;
	const void *address;
};

static const int version = 99;
static const void *const call_stub = &version;
static const struct field fields[] = {
	{ "Abstract_VM_Version", "_vm_major_version", "int", 1, 0, &version },
	{ "StubRoutines", "_call_stub_return_address", "address", 1, 0, &call_stub },
	{ 0 },
};

const void *gHotSpotVMStructs = fields, *gHotSpotVMTypes = &fields[2],
	   *gHotSpotVMIntConstants = &fields[2];

int main(int argc, char **argv)
{
	for (int i = 0; i < 5; i++)
		usleep(number_argument(argc, argv, 1, 0) / 5);
	return 0;
}
