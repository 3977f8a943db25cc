#include "profile/object_folder.h"

#define FEWEST_FILES 3
#define MOST_PERCENT 80

static bool is_in(const struct object_share *share, const struct object_folder *folder)
{
	return share->object && share->object->kind == OBJECT_FILE &&
	       strncmp(share->object->name, folder->path, folder->length) == 0;
}

/* One step down. If any subfolder has a majority of the time, this is it. */
static struct object_folder leading_subfolder(const struct object_share *shares, size_t count,
					      const struct object_folder *folder)
{
	struct object_folder leader = { 0 };
	uint64_t lead_ns = 0;

	for (const struct object_share *share = shares; share < shares + count; share++) {
		const char *name = is_in(share, folder) ? share->object->name : NULL;
		const char *slash = name ? strchr(name + folder->length, '/') : NULL;

		if (!slash)
			continue;
		if (leader.path && is_in(share, &leader)) {
			lead_ns += share->ns;
		} else if (share->ns <= lead_ns) {
			lead_ns -= share->ns;
		} else {
			leader = (struct object_folder){ .path = name,
							 .length = (size_t)(slash + 1 - name) };
			lead_ns = share->ns - lead_ns;
		}
	}
	for (size_t i = 0; leader.path && i < count; i++) {
		leader.files += is_in(&shares[i], &leader);
		leader.ns += is_in(&shares[i], &leader) ? shares[i].ns : 0;
	}
	return leader;
}

struct object_folder object_folder_of(const struct object_share *shares, size_t count)
{
	struct object_folder folder = { .path = "" };
	uint64_t total_ns = 0, largest_ns = 0;

	for (size_t i = 0; i < count; i++) {
		total_ns += shares[i].ns;
		largest_ns = MAX(largest_ns, shares[i].ns);
	}
	while (largest_ns <= total_ns / 2) {
		struct object_folder deeper = leading_subfolder(shares, count, &folder);

		if (deeper.files < FEWEST_FILES || deeper.ns < total_ns / 100 * MOST_PERCENT)
			break;
		folder = deeper;
	}
	return folder.length > 1 ? folder : (struct object_folder){ 0 };
}
