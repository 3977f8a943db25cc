/*
 * A file-mode recording on disk: header, events, records, and after those the features. As records
 * overwrite the features, the header stops naming these first. So it is true at every instant.
 */
#pragma once

#include "perfdata/metadata.h"

struct file_mode {
	int fd;
	bool live; /* sealed after each append */
	struct section attrs, data;
	size_t events_in_front;
	bool sealed; /* the features are on disk, and the header names them */
	uint64_t size;
	struct buffer scratch;
};

struct error *file_mode_begin(struct file_mode *file, struct metadata *meta);
/*
 * With seal, the features follow; more records may still be appended. A live file that has no room
 * is sealed with as many of the records as fit, and the error is returned.
 */
struct error *file_mode_append(struct file_mode *file, struct metadata *meta,
			       const uint8_t *records, size_t size, bool seal);
void file_mode_release(struct file_mode *file);
