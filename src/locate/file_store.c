#include "locate/file_store.h"

#include "locate/file_match.h"

struct cache *file_store_writable(const struct file_store *store)
{
	return store->read_only ? NULL : store->cache;
}

int file_store_open(const struct file_store *store, const struct build_id *id, const char *name)
{
	AUTO_CLOSE int fd = archive_open_entry(store->archive, id, name);

	if (elf_has_id(fd, id))
		return TAKE_FD(fd);
	fd_close(&fd);
	fd = cache_open(store->cache, id, name);
	return elf_has_id(fd, id) ? TAKE_FD(fd) : -1;
}

/* Only the recorder's stamp makes an inode name one content for good. */
int file_store_open_unidentified(const struct file_store *store, const struct file *file)
{
	struct build_id key = file_inode_key(file);

	if (!(file->inode.generation >> GENERATION_BITS))
		return -1;
	return cache_open_unidentified(store->cache, file->path, &key);
}

bool file_store_note(struct file_store *store, struct error *err)
{
	if (!err)
		return true;
	log_at(store->log, store->warned ? LOG_DETAIL : LOG_WARNING,
	       "%s; perf and archives will lack such files if they change "
	       "(--buildid-dir chooses another cache)",
	       err->message);
	store->warned = true;
	error_free(err);
	return false;
}

void file_store_release(struct file_store *store)
{
	archive_free(store->archive);
	cache_free(store->cache);
}
