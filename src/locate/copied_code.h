/* To get huge pages, a program may copy its code to anonymous memory at the same address. */
#pragma once

#include <limits.h>

#include "perfdata/sideband.h"

/*
 * Where the anonymous mapping of a live process lies between two parts of one file, makes it a
 * mapping of that file. A loader reserves a file's whole span, so nothing else can have come there.
 */
bool copied_code_find(struct mmap_fields *mmap, char path[PATH_MAX]);
