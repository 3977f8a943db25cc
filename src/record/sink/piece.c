#include "record/sink/piece.h"

#include <limits.h>
#include <time.h>

#include "base/path.h"
#include "perfdata/writer.h"

#define STAMPS_PER_SECOND 100

struct error *pieces_writer(struct pieces *pieces, const struct output_file *file, bool live,
			    struct tool **out)
{
	struct writer_options options = {
		.fd = file->fd,
		.name = output_name(file->path),
		.pipe_mode = !file->seekable,
		.zstd_level = pieces->zstd_level,
		.live = live,
		.bytes_written = &pieces->bytes_written,
		.log = pieces->log,
	};

	pieces->bytes_written = 0;
	return writer_new(&options, out);
}

struct error *pieces_settle(struct pieces *pieces, struct output_file *file, const char *suffix)
{
	bool displaced;

	TRY(output_file_settle(file, suffix, &displaced));
	if (displaced)
		log_warning(pieces->log,
			    "another run wrote %s meanwhile, which is now %s.old; give each run "
			    "its own -o",
			    file->path, file->path);
	return NULL;
}

struct short_text pieces_next_suffix(struct pieces *pieces)
{
	uint64_t stamp = clock_now_ns(CLOCK_REALTIME) / (NS_PER_S / STAMPS_PER_SECOND);
	struct short_text suffix;

	for (stamp = MAX(stamp, pieces->last_stamp + 1);; stamp++) {
		time_t seconds = (time_t)(stamp / STAMPS_PER_SECOND);
		char date[16], name[PATH_MAX];
		struct tm parts;

		strftime(date, sizeof(date), "%Y%m%d%H%M%S", localtime_r(&seconds, &parts));
		snprintf(suffix.text, sizeof(suffix.text), ".%s%02u", date,
			 (unsigned)(stamp % STAMPS_PER_SECOND));
		if (snprintf(name, sizeof(name), "%s%s", pieces->path, suffix.text) >= PATH_MAX ||
		    access(name, F_OK) < 0)
			break;
	}
	pieces->last_stamp = stamp;
	return suffix;
}

struct error *pieces_keep(struct pieces *pieces, const char *suffix)
{
	char *name;

	if (asprintf(&name, "%s%s", pieces->path, suffix) < 0)
		return error_no_memory();
	log_notice(pieces->log, "wrote %s (%s)", name, size_text(pieces->bytes_written).text);
	if (!ARRAY_PUSH(pieces->kept, name)) {
		free(name);
		return error_no_memory();
	}
	if (pieces->kept.count <= MAX(pieces->max_kept, 1))
		return NULL;

	/* Without a limit, only the newest name is of use. */
	AUTO_FREE char *oldest = pieces->kept.items[0];
	memmove(pieces->kept.items, pieces->kept.items + 1, --pieces->kept.count * sizeof(name));
	if (pieces->max_kept && unlink(oldest) < 0 && errno != ENOENT)
		log_warning(pieces->log, "cannot remove %s: %s", oldest, strerror(errno));
	return NULL;
}

void pieces_release(struct pieces *pieces)
{
	ARRAY_FOR_EACH(name, pieces->kept)
		free(*name);
	free(pieces->kept.items);
}
