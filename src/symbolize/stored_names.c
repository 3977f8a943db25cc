#include "symbolize/stored_names.h"

_Static_assert(NAMES_MAX_FRAMES == MAX_FRAMES_AT_ADDRESS, "all frames can be stored");

struct place_key {
	const struct file_traits *file;
	uint64_t offset;
};

struct place {
	size_t count;
	struct source_frame frames[];
};

enum names_file_kind stored_kind_of(const struct file *file)
{
	if (file->cpumode == PERF_RECORD_MISC_KERNEL)
		return NAMES_OF_KERNEL;
	if (file->kind == FILE_VDSO)
		return file->narrow ? NAMES_OF_VDSO_32 : NAMES_OF_VDSO;
	return NAMES_OF_FILE;
}

/* A mapping names a file by its inode or by its id. The path may have gained a suffix since. */
static const struct buffer *make_key(struct stored_names *stored, enum names_file_kind kind,
				     const char *path, const void *identity, size_t size)
{
	struct buffer *key = &stored->key;
	const char *suffix = strstr(path, OTHER_FILE_SUFFIX);

	buffer_clear(key);
	buffer_u32(key, kind);
	if (kind == NAMES_OF_FILE) {
		buffer_put(key, identity, size);
		buffer_put(key, path, suffix ? (size_t)(suffix - path) : strlen(path));
	}
	return key->failed ? NULL : key;
}

static struct error *point(struct table *table, const void *key, size_t key_size, const void *to)
{
	const void **pointer = to ? table_intern(table, key, key_size, sizeof(to), NULL) : NULL;

	if (!pointer)
		return error_no_memory();
	*pointer = to;
	return NULL;
}

static const void *follow(const struct table *table, const void *key, size_t key_size)
{
	const void **pointer = table_find(table, key, key_size);

	return pointer ? *pointer : NULL;
}

static struct error *add_text(struct stored_names *stored, const struct names_entry *entry)
{
	void *kept = table_intern(&stored->strings, entry->text, strlen(entry->text), 0, NULL);

	return point(&stored->texts_by_number, &entry->number, sizeof(entry->number),
		     kept ? table_key(kept, NULL) : NULL);
}

static struct error *add_file(struct stored_names *stored, const struct names_entry *entry)
{
	const struct buffer *key = make_key(stored, entry->file.kind, entry->file.path,
					    &entry->file.inode, sizeof(entry->file.inode));
	struct file_traits *file =
		key ? table_intern(&stored->files, key->data, key->size, sizeof(*file), NULL)
		    : NULL;

	key = make_key(stored, entry->file.kind, entry->file.path, &entry->file.id,
		       sizeof(entry->file.id));
	if (!file || !key)
		return error_no_memory();
	*file = (struct file_traits){ MIN(entry->file.detail, DETAIL_LINES),
				      entry->file.is_static };

	/* Of two files that only their inodes tell apart, neither may name the other. */
	static const struct file_traits either;
	const struct file_traits *earlier = follow(&stored->files_by_id, key->data, key->size);
	TRY(point(&stored->files_by_id, key->data, key->size,
		  earlier && earlier != file && !entry->file.id.size ? &either : file));
	return point(&stored->files_by_number, &entry->number, sizeof(entry->number), file);
}

static struct error *add_place(struct stored_names *stored, const struct names_entry *entry)
{
	struct place_key key = { follow(&stored->files_by_number, &entry->number, sizeof(uint64_t)),
				 entry->place.offset };
	struct source_frame frames[NAMES_MAX_FRAMES];
	size_t count = entry->place.count;

	for (size_t i = 0; i < count; i++) {
		const struct names_frame *frame = &entry->place.frames[i];

		frames[i] = (struct source_frame){
			.function = follow(&stored->texts_by_number, &frame->function,
					   sizeof(uint64_t)),
			.file = follow(&stored->texts_by_number, &frame->source, sizeof(uint64_t)),
			.line = frame->line,
			.language = frame->language < LANGUAGE_COUNT ? frame->language : 0,
			.standard = frame->standard,
		};
		if (!frames[i].function)
			return NULL;
	}
	if (!key.file || table_find(&stored->places, &key, sizeof(key)))
		return NULL;

	struct place *place = table_intern(&stored->places, &key, sizeof(key),
					   sizeof(*place) + count * sizeof(*frames), NULL);
	if (!place)
		return error_no_memory();
	place->count = count;
	memcpy(place->frames, frames, count * sizeof(*frames));
	return NULL;
}

struct error *stored_names_add(struct stored_names *stored, struct span fields)
{
	struct cursor c = cursor_over(fields.data, fields.size, false);
	struct names_entry entry;

	while (names_entry_next(&c, &entry))
		TRY(entry.kind == NAMES_TEXT   ? add_text(stored, &entry)
		    : entry.kind == NAMES_FILE ? add_file(stored, &entry)
					       : add_place(stored, &entry));
	return NULL;
}

static const struct file_traits *find_by_id(struct stored_names *stored, const char *path,
					    const struct build_id *id)
{
	const struct buffer *key = make_key(stored, NAMES_OF_FILE, path, id, sizeof(*id));

	return key ? follow(&stored->files_by_id, key->data, key->size) : NULL;
}

static const struct file_traits *find_file(struct stored_names *stored, const struct file *file)
{
	enum names_file_kind kind = stored_kind_of(file);

	/* inject may have given it the id that it has in place of its inode. */
	if (kind == NAMES_OF_FILE && !file->inode.number)
		return find_by_id(stored, file->path, &file->id)
			       ?: find_by_id(stored, file->path, &(struct build_id){ 0 });

	const struct buffer *key =
		make_key(stored, kind, file->path, &file->inode, sizeof(file->inode));
	return key ? table_find(&stored->files, key->data, key->size) : NULL;
}

bool stored_names_find(struct stored_names *stored, const struct location *location,
		       struct code_names *out)
{
	struct place_key key = { find_file(stored, location->file), location->offset };
	const struct place *place =
		key.file ? table_find(&stored->places, &key, sizeof(key)) : NULL;

	if (!place)
		return false;
	out->traits = *key.file;
	out->count = place->count;
	memcpy(out->frames, place->frames, place->count * sizeof(*place->frames));
	return true;
}

void stored_names_release(struct stored_names *stored)
{
	table_release(&stored->strings);
	table_release(&stored->files);
	table_release(&stored->places);
	table_release(&stored->texts_by_number);
	table_release(&stored->files_by_number);
	table_release(&stored->files_by_id);
	buffer_release(&stored->key);
}
