/* What the locator's files share. */
#pragma once

#include "locate/debuginfod.h"
#include "locate/disk_search.h"
#include "locate/file_store.h"
#include "locate/locator.h"

/* The places where a file may be, in the order in which they are asked. */
struct locator {
	struct pins *pins; /* NULL unless live */
	struct file_store store;
	struct running_kernel kernel;
	struct disk_search disk;
	struct debuginfod debuginfod;
};

/* As locator_open. */
struct error *locator_find(struct locator *locator, const struct process *process,
			   const struct file *file, struct found *out);
/* For the kernel, its modules and the vdso. */
struct error *locator_open_kernel_file(struct locator *locator, const struct file *file, int *fd);
struct error *locator_identify_kernel_file(struct locator *locator, const struct file *file,
					   struct build_id *id);
