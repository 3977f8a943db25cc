#include "record/bpf/core_types.h"

#include "base/array.h"
#include "base/io.h"
#include "base/table.h"
#include "record/host/features.h"

struct subset {
	struct btf *kernel, *copy;
	struct table new_ids;	 /* by the kernel's */
	ARRAY(uint32_t) old_ids; /* in the copy's order */
};

static void subset_release(struct subset *subset)
{
	btf__free(subset->kernel);
	btf__free(subset->copy);
	table_release(&subset->new_ids);
	free(subset->old_ids.items);
}

/* The name that a relocation would match, without a "___flavor". Its size is 0 for none. */
static const char *root_name(const struct btf *btf, uint32_t id, size_t *size)
{
	const struct btf_type *type = btf__type_by_id(btf, id);
	bool is_root = btf_is_composite(type) || btf_is_any_enum(type) || btf_is_typedef(type);
	const char *name = is_root ? btf__name_by_offset(btf, type->name_off) ?: "" : "";
	const char *flavor = *name ? strstr(name + 1, "___") : NULL;

	*size = flavor ? (size_t)(flavor - name) : strlen(name);
	return name;
}

/* Turns the kernel's id into the copy's, and sees that the type will be copied. */
static struct error *renumber(struct subset *subset, uint32_t *id)
{
	if (!*id || btf_is_func_proto(btf__type_by_id(subset->kernel, *id))) {
		*id = 0;
		return NULL;
	}

	uint32_t *new_id = table_intern(&subset->new_ids, id, sizeof(*id), sizeof(*new_id), NULL);
	if (!new_id || (!*new_id && !ARRAY_PUSH(subset->old_ids, *id)))
		return error_no_memory();
	*id = *new_id = *new_id ?: (uint32_t)subset->old_ids.count;
	return NULL;
}

static struct error *copy_type(struct subset *subset, uint32_t old_id)
{
	int id = btf__add_type(subset->copy, subset->kernel,
			       btf__type_by_id(subset->kernel, old_id));
	if (id < 0)
		return error_os(-id, "cannot copy the kernel's types");

	struct btf_type *type = (struct btf_type *)(uintptr_t)btf__type_by_id(subset->copy, id);
	if (btf_is_composite(type)) {
		for (size_t i = 0; i < btf_vlen(type); i++)
			TRY(renumber(subset, &btf_members(type)[i].type));
	} else if (btf_is_array(type)) {
		TRY(renumber(subset, &btf_array(type)->type));
		TRY(renumber(subset, &btf_array(type)->index_type));
	} else if (btf_is_mod(type) || btf_is_typedef(type)) {
		TRY(renumber(subset, &type->type));
	} else if (btf_is_ptr(type)) {
		type->type = 0; /* any pointer matches any other */
	}
	return NULL;
}

struct error *core_types_write(const struct btf *program, int fd)
{
	__attribute__((cleanup(subset_release))) struct subset subset = { 0 };
	AUTO_TABLE struct table names = { 0 };
	uint32_t bytes;
	size_t size;

	if (!(subset.kernel = btf__parse_raw(KERNEL_BTF_PATH)) || !(subset.copy = btf__new_empty()))
		return error_os(errno, "cannot read %s", KERNEL_BTF_PATH);
	for (uint32_t id = 1; id < btf__type_cnt(program); id++) {
		const char *name = root_name(program, id, &size);

		if (size && !table_intern(&names, name, size, 1, NULL))
			return error_no_memory();
	}
	for (uint32_t id = 1, count = btf__type_cnt(subset.kernel); id < count; id++) {
		const char *name = root_name(subset.kernel, id, &size);

		if (size && table_find(&names, name, size))
			TRY(renumber(&subset, &(uint32_t){ id }));
	}
	for (size_t i = 0; i < subset.old_ids.count; i++)
		TRY(copy_type(&subset, subset.old_ids.items[i]));

	const void *raw = btf__raw_data(subset.copy, &bytes);
	return raw ? write_all(fd, raw, bytes) : error_no_memory();
}
