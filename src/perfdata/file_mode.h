/*
 * A file-mode recording on disk: header, events, records, and after those the features. As records
 * overwrite the features, the header stops naming these first. So it is true at every instant.
 */
#pragma once

#include "perfdata/metadata.h"

struct file_mode {
	int fd;
	bool live; /* the header follows each append */
	struct section attrs, data;
	size_t events_in_front;
	bool sealed; /* the features are on disk, and the header names them */
	uint64_t size;
	struct buffer scratch;
};

struct error *file_mode_begin(struct file_mode *file, struct metadata *meta);
/* If a live file cannot take all the records, it is sealed with as many as fit. */
struct error *file_mode_append(struct file_mode *file, struct metadata *meta,
			       const uint8_t *records, size_t size);
/* Writes the features. Records may still be appended. */
struct error *file_mode_seal(struct file_mode *file, struct metadata *meta);
void file_mode_release(struct file_mode *file);
