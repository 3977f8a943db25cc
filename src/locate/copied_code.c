#include "locate/copied_code.h"

#include <inttypes.h>

#include "base/proc_path.h"

struct region {
	uint64_t start, end, offset;
	char permissions[5];
	struct inode_id inode;
};

/* Gives the path, or NULL. */
static const char *parse_region(char *line, struct region *out)
{
	int path_at = 0;

	*out = (struct region){ 0 };
	line[strcspn(line, "\n")] = '\0';
	/* NOLINTNEXTLINE(cert-err34-c): the kernel wrote these numbers */
	return sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %x:%x %" SCNu64 " %n",
		      &out->start, &out->end, out->permissions, &out->offset, &out->inode.major,
		      &out->inode.minor, &out->inode.number, &path_at) == 7
		       ? line + path_at
		       : NULL;
}

static bool are_of_one_load(const struct region *before, const struct region *after)
{
	return memcmp(&before->inode, &after->inode, sizeof(after->inode)) == 0 &&
	       before->inode.number && after->offset > before->offset;
}

bool copied_code_find(struct mmap_fields *mmap, char path[PATH_MAX])
{
	AUTO(fclose) FILE *maps = fopen(proc_path(mmap->pid, "maps").text, "re");
	struct region before = { 0 }, region;
	AUTO_FREE char *line = NULL;
	uint64_t reached = 0;

	for (size_t size = 0; maps && getline(&line, &size, maps) > 0; reached = region.end) {
		const char *name = parse_region(line, &region);

		if (!name || region.start != reached)
			before = (struct region){ 0 };
		if (name && !region.inode.number && region.permissions[2] == 'x')
			continue;
		if (region.end <= mmap->start) {
			before = region;
			continue;
		}
		if (region.start < mmap->start + mmap->size || !are_of_one_load(&before, &region))
			return false;

		/* Segments may differ in how far their offsets are from their addresses. */
		const struct region *code = region.permissions[2] == 'x' ? &region : &before;
		mmap->file_offset = code->offset + mmap->start - code->start;
		mmap->inode = region.inode;
		snprintf(path, PATH_MAX, "%s", name);
		mmap->path = path;
		return true;
	}
	return false;
}
