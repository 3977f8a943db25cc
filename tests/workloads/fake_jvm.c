/*
 * Usage: fake_jvm MICROSECONDS [DESCRIPTOR]
 * Built as libjvm.so, with its tables exported, it claims to be a Java that nobody knows. Or it
 * says that its tables are in the open file, which it never reads itself.
 */
#include <sys/mman.h>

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

const void *gHotSpotVMStructs, *gHotSpotVMTypes = &fields[2];

int main(int argc, char **argv)
{
	int fd = (int)number_argument(argc, argv, 2, 0);

	gHotSpotVMStructs = fd ? mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, 0) : fields;
	MUST(gHotSpotVMStructs != MAP_FAILED);
	for (int i = 0; i < 5; i++)
		usleep(number_argument(argc, argv, 1, 0) / 5);
	return 0;
}
