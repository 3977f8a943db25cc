#include "locate/remote_device.h"

#include "base/io.h"
#include "base/proc_path.h"
#include "base/text.h"
#include "base/units.h"

#define MAX_MOUNTINFO_SIZE (64 * MIB)

/* A line is "ID PARENT MAJOR:MINOR ... - TYPE ...". Gives NULL for none. */
static const char *type_in(const char *mountinfo, const struct inode_id *inode, struct buffer *text)
{
	char device[32];

	snprintf(device, sizeof(device), " %u:%u ", inode->major, inode->minor);
	buffer_clear(text);
	error_free(read_file(mountinfo, MAX_MOUNTINFO_SIZE, text));

	const char *line = strstr(buffer_string(text), device);
	const char *dash = line ? strstr(line, " - ") : NULL;
	return dash ? dash + strlen(" - ") : NULL;
}

bool device_is_remote(uint32_t pid, const struct inode_id *inode)
{
	static const char *const types[] = {
		"fuse", "nfs", "cifs", "smb3", "ceph", "afs", "lustre"
	};
	AUTO_BUFFER struct buffer text = { 0 };
	const char *type = type_in(proc_path(pid, "mountinfo").text, inode, &text)
				   ?: type_in("/proc/self/mountinfo", inode, &text);

	for (size_t i = 0; type && i < COUNT_OF(types); i++)
		if (starts_with(type, types[i]))
			return true;
	return false;
}
