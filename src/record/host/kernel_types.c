#include "record/host/kernel_types.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/cursor.h"
#include "base/io.h"
#include "base/table.h"
#include "base/units.h"

#define MAX_FILE_SIZE (256 * MIB)
#define SHORTEST_HEADER_SIZE 24

static const struct btf_tail known_tails[BTF_KINDS] = {
	[BTF_KIND_INT] = { .once = sizeof(uint32_t) },
	[BTF_KIND_ARRAY] = { .once = sizeof(struct btf_array) },
	[BTF_KIND_STRUCT] = { .each = sizeof(struct btf_member) },
	[BTF_KIND_UNION] = { .each = sizeof(struct btf_member) },
	[BTF_KIND_ENUM] = { .each = sizeof(struct btf_enum) },
	[BTF_KIND_FUNC_PROTO] = { .each = sizeof(struct btf_param) },
	[BTF_KIND_VAR] = { .once = sizeof(struct btf_var) },
	[BTF_KIND_DATASEC] = { .each = sizeof(struct btf_var_secinfo) },
	[BTF_KIND_DECL_TAG] = { .once = sizeof(struct btf_decl_tag) },
	[BTF_KIND_ENUM64] = { .each = sizeof(struct btf_enum64) },
};

static size_t tail_size(const struct kernel_types *types, const struct btf_type *type)
{
	struct btf_tail tail = types->tails[btf_kind(type)];

	return tail.once + (size_t)tail.each * btf_vlen(type);
}

/* A longer header points to the tails of all kinds, so that a new one can be stepped over. */
static size_t read_tails(struct kernel_types *types, struct cursor file, uint32_t header_size)
{
	size_t count = BTF_KIND_ENUM64 + 1;

	memcpy(types->tails, known_tails, sizeof(known_tails));
	if (header_size < SHORTEST_HEADER_SIZE + 2 * sizeof(uint32_t))
		return count;
	cursor_seek(&file, SHORTEST_HEADER_SIZE);

	uint64_t offset = cursor_u32(&file), listed = cursor_u32(&file) / sizeof(struct btf_tail);
	cursor_seek(&file, header_size + offset);

	const struct btf_tail *tails = cursor_take(&file, listed * sizeof(*tails));
	for (; tails && count < MIN(listed, BTF_KINDS); count++)
		types->tails[count] = tails[count];
	return count;
}

static struct error *map_or_read(struct kernel_types *types, const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0)
		return error_os(errno, "cannot read %s", path);

	void *data = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (data == MAP_FAILED)
		return read_file(path, MAX_FILE_SIZE, &types->file);
	types->file = (struct buffer){ .data = data, .size = (size_t)status.st_size };
	types->is_mapped = true;
	return NULL;
}

static struct error *add_type(struct kernel_types *types, size_t offset, uint8_t kind)
{
	buffer_u8(&types->kinds, kind);
	return ARRAY_PUSH(types->offsets, offset) ? buffer_check(&types->kinds) : error_no_memory();
}

struct error *kernel_types_open(struct kernel_types *types, const char *path)
{
	TRY(map_or_read(types, path));

	struct cursor file = cursor_over(types->file.data, types->file.size, false);
	const struct btf_header *header = cursor_take(&file, sizeof(*header));
	if (!header || header->magic != BTF_MAGIC)
		return error_new("%s is not BTF", path);

	size_t kind_count = read_tails(types, file, header->hdr_len);
	cursor_seek(&file, (uint64_t)header->hdr_len + header->str_off);
	types->names = cursor_take(&file, header->str_len);
	types->names_size = header->str_len;
	cursor_seek(&file, (uint64_t)header->hdr_len + header->type_off);
	TRY(add_type(types, 0, BTF_KIND_UNKN));
	for (size_t end = file.at + header->type_len; file.at < end && !file.overrun;) {
		size_t offset = file.at;
		const struct btf_type *type = cursor_take(&file, sizeof(*type));

		if (!type || btf_kind(type) >= kind_count)
			return error_new("%s has a kind of type that is too new; update offcpu-rec",
					 path);
		cursor_take(&file, tail_size(types, type));
		TRY(add_type(types, offset, btf_kind(type)));
	}
	if (file.overrun || !types->names_size || types->names[types->names_size - 1])
		return error_new("%s is cut short", path);
	return NULL;
}

void kernel_types_release(struct kernel_types *types)
{
	if (types->is_mapped)
		munmap(types->file.data, types->file.size);
	else
		buffer_release(&types->file);
	free(types->offsets.items);
	buffer_release(&types->kinds);
}

static const struct btf_type *type_of(const struct kernel_types *types, uint32_t id)
{
	return (const void *)(types->file.data + types->offsets.items[id]);
}

static const char *name_at(const struct kernel_types *types, uint32_t offset)
{
	return offset < types->names_size ? types->names + offset : "";
}

uint32_t kernel_types_find(const struct kernel_types *types, int kind, const char *name)
{
	for (uint32_t id = 1; id < types->kinds.size; id++)
		if (types->kinds.data[id] == kind &&
		    strcmp(name_at(types, type_of(types, id)->name_off), name) == 0)
			return id;
	return 0;
}

struct selection {
	const struct kernel_types *kernel;
	struct table new_ids;	 /* by the kernel's */
	ARRAY(uint32_t) old_ids; /* in the new order */
	struct buffer types, names;
};

static void selection_release(struct selection *selection)
{
	table_release(&selection->new_ids);
	free(selection->old_ids.items);
	buffer_release(&selection->types);
	buffer_release(&selection->names);
}

/* Turns the kernel's id into the new one, and sees that the type will be copied. */
static struct error *renumber(struct selection *selection, uint32_t *id)
{
	const struct buffer *kinds = &selection->kernel->kinds;

	if (!*id || *id >= kinds->size || kinds->data[*id] == BTF_KIND_FUNC_PROTO) {
		*id = 0;
		return NULL;
	}

	uint32_t *new_id =
		table_intern(&selection->new_ids, id, sizeof(*id), sizeof(*new_id), NULL);
	if (!new_id || (!*new_id && !ARRAY_PUSH(selection->old_ids, *id)))
		return error_no_memory();
	*id = *new_id = *new_id ?: (uint32_t)selection->old_ids.count;
	return NULL;
}

static void copy_name(struct selection *selection, uint32_t *offset)
{
	const char *name = name_at(selection->kernel, *offset);

	*offset = *name ? selection->names.size : 0;
	buffer_put(&selection->names, name, *name ? strlen(name) + 1 : 0);
}

static struct error *copy_type(struct selection *selection, const struct btf_type *old)
{
	size_t size = sizeof(*old) + tail_size(selection->kernel, old);
	size_t member_size = known_tails[btf_kind(old)].each;
	struct btf_type *type = buffer_extend(&selection->types, size);
	if (!type)
		return error_no_memory();

	memcpy(type, old, size);
	copy_name(selection, &type->name_off);
	/* A member of any kind begins with its name. */
	for (size_t at = sizeof(*type); member_size && at < size; at += member_size)
		copy_name(selection, (uint32_t *)((char *)type + at));
	if (btf_is_composite(type)) {
		for (size_t i = 0; i < btf_vlen(type); i++)
			TRY(renumber(selection, &btf_members(type)[i].type));
	} else if (btf_is_array(type)) {
		TRY(renumber(selection, &btf_array(type)->type));
		TRY(renumber(selection, &btf_array(type)->index_type));
	} else if (btf_is_mod(type) || btf_is_typedef(type)) {
		TRY(renumber(selection, &type->type));
	} else if (btf_is_ptr(type)) {
		type->type = 0; /* any pointer matches any other */
	}
	return NULL;
}

static bool can_be_relocated(int kind)
{
	return kind == BTF_KIND_STRUCT || kind == BTF_KIND_UNION || kind == BTF_KIND_ENUM ||
	       kind == BTF_KIND_ENUM64 || kind == BTF_KIND_TYPEDEF;
}

/* A relocation ignores a "___flavor" at the end of a name. */
static size_t length_without_flavor(const char *name)
{
	const char *flavor = *name ? strstr(name + 1, "___") : NULL;

	return flavor ? (size_t)(flavor - name) : strlen(name);
}

static struct error *select_by_name(struct selection *selection, const struct btf *program)
{
	const struct kernel_types *kernel = selection->kernel;
	AUTO_TABLE struct table wanted = { 0 };

	for (uint32_t id = 1; id < btf__type_cnt(program); id++) {
		const struct btf_type *type = btf__type_by_id(program, id);
		const char *name = btf__name_by_offset(program, type->name_off);

		if (can_be_relocated(btf_kind(type)) && *name &&
		    !table_intern(&wanted, name, length_without_flavor(name), 1, NULL))
			return error_no_memory();
	}
	for (uint32_t id = 1; id < kernel->kinds.size; id++) {
		if (!can_be_relocated(kernel->kinds.data[id]))
			continue;

		const char *name = name_at(kernel, type_of(kernel, id)->name_off);
		if (table_find(&wanted, name, length_without_flavor(name)))
			TRY(renumber(selection, &(uint32_t){ id }));
	}
	return NULL;
}

struct error *kernel_types_select(const struct kernel_types *types, const struct btf *program,
				  struct buffer *out)
{
	__attribute__((cleanup(selection_release))) struct selection selection = { .kernel =
											   types };

	buffer_u8(&selection.names, 0);
	TRY(select_by_name(&selection, program));
	for (size_t i = 0; i < selection.old_ids.count; i++)
		TRY(copy_type(&selection, type_of(types, selection.old_ids.items[i])));
	TRY(buffer_check(&selection.names));

	struct btf_header header = { .magic = BTF_MAGIC,
				     .version = BTF_VERSION,
				     .hdr_len = sizeof(header),
				     .type_len = selection.types.size,
				     .str_off = selection.types.size,
				     .str_len = selection.names.size };
	buffer_put(out, &header, sizeof(header));
	buffer_put(out, selection.types.data, selection.types.size);
	buffer_put(out, selection.names.data, selection.names.size);
	return buffer_check(out);
}
