/* Many small files read as their folder. */
#pragma once

#include "profile/profile.h"

struct object_folder {
	const char *path; /* of a file in it; NULL where the files are better named themselves */
	size_t length;	  /* of the folder's part of that, with its last slash */
	size_t files;
	uint64_t ns;
};

/*
 * The deepest folder that has most of the time, where that is spread over several files and none
 * stands out. No two shares may have the same name; one without an object counts as elsewhere.
 */
struct object_folder object_folder_of(const struct object_share *shares, size_t count);
