#include "unwind/unwind_table.h"

#include "objfile/go_table.h"
#include "unwind/cfi.h"
#include "unwind/code_walk.h"
#include "unwind/rule_cache.h"

#define TABLE_OVERHEAD ((size_t)32 << 10) /* libelf's and libdw's own */
#define SITE_OVERHEAD 192		  /* the same */
/* The code at a file's entry point has no caller, and often no table. */
#define ENTRY_STUB_SIZE 96
#define PYTHON_EVALUATOR "_PyEval_EvalFrameDefault"

struct unwind_slot {
	enum load_state state;
	struct unwind_table *table;
};

struct identity {
	uint64_t size;
	const struct file *file; /* where there is no id */
	struct build_id id;
};

struct unwind_table {
	struct unwind_tables *owner;
	const struct arch *arch;
	struct elf_file *file;
	Dwarf_CFI *eh_frame;
	struct go_table *go;
	struct rule_cache rules;
	struct table code_blocks;

	bool debug_frame_sought;
	struct elf_file *debug_file;
	Dwarf *dwarf;

	enum answer is_python;
};

static size_t section_size(const struct elf_file *file, const char *name)
{
	GElf_Shdr header;

	return elf_file_section(file, name, &header) ? MIN(header.sh_size, file->size) : 0;
}

/*
 * libdw uses the index of .eh_frame only if its section comes first, and else reads every entry.
 * gold and BOLT put it second, so the two change places in libelf's copy of the headers.
 */
static Dwarf_CFI *open_eh_frame(const struct elf_file *file)
{
	GElf_Shdr frames_header, index_header;
	Elf_Scn *frames = elf_file_section(file, ".eh_frame", &frames_header);
	Elf_Scn *index = elf_file_section(file, ".eh_frame_hdr", &index_header);

	if (frames && index && elf_ndxscn(frames) < elf_ndxscn(index)) {
		gelf_update_shdr(frames, &index_header);
		gelf_update_shdr(index, &frames_header);
		/* Else libelf keeps half of what it knew of a mapped section, and frees that. */
		elf_getdata(frames, NULL);
		elf_getdata(index, NULL);
	}
	return dwarf_getcfi_elf(file->elf);
}

static struct unwind_table *load_table(struct unwind_tables *tables, const struct arch *arch,
				       const struct elf_source *source, size_t *size)
{
	AUTO(elf_file_free) struct elf_file *file = elf_file_open(source);
	if (!file || file->machine != arch->elf_machine || !file->is_64_bit)
		return NULL;

	struct identity identity;
	memset(&identity, 0, sizeof(identity));
	identity.size = file->size; /* people give one made-up id to several programs */
	identity.file = file->id.size ? NULL : source->file;
	identity.id = file->id;

	bool added;
	struct unwind_table *table = table_intern(&tables->by_identity, &identity, sizeof(identity),
						  sizeof(*table), &added);
	if (!table || !added)
		return table;
	table->owner = tables;
	table->arch = arch;
	table->eh_frame = open_eh_frame(file);
	table->go = go_table_load(file, false);
	*size = TABLE_OVERHEAD + section_size(file, ".eh_frame") +
		section_size(file, ".eh_frame_hdr") + go_table_size(table->go);
	elf_file_detach(file);
	table->file = TAKE(file);
	return table;
}

void unwind_tables_find(struct unwind_tables *tables, const struct arch *arch,
			struct code_site *site)
{
	size_t index = site->source.file->index;

	site->table = NULL;
	while (tables->by_file.count <= index)
		if (!ARRAY_PUSH(tables->by_file, (struct unwind_slot){ 0 }))
			return;

	struct unwind_slot *slot = &tables->by_file.items[index];
	if (slot->state != LOAD_TRIED) {
		size_t size = 0;

		slot->table = load_table(tables, arch, &site->source, &size);
		load_budget_spend(&tables->budget, &slot->state, size);
	}
	site->table = slot->table;
}

static void drop_tables(struct unwind_tables *tables)
{
	TABLE_FOR_EACH(struct unwind_table, each, &tables->by_identity) {
		rule_cache_release(&each->rules);
		table_release(&each->code_blocks);
		go_table_free(each->go);
		if (each->eh_frame)
			dwarf_cfi_end(each->eh_frame);
		dwarf_end(each->dwarf);
		elf_file_free(each->debug_file);
		elf_file_free(each->file);
	}
	table_release(&tables->by_identity);
}

void unwind_tables_trim(struct unwind_tables *tables)
{
	if (!load_budget_renew(&tables->budget))
		return;
	drop_tables(tables);
	ARRAY_FOR_EACH(slot, tables->by_file)
		if (slot->table)
			*slot = (struct unwind_slot){ .state = LOAD_DROPPED };
}

void unwind_tables_release(struct unwind_tables *tables)
{
	drop_tables(tables);
	free(tables->by_file.items);
	*tables = (struct unwind_tables){ 0 };
}

/* libdw reads all of a file's DWARF to give this, so it waits until .eh_frame has failed. */
static Dwarf_CFI *debug_frame(const struct code_site *site)
{
	struct unwind_table *table = site->table;

	if (!table->debug_frame_sought) {
		AUTO(elf_file_free) struct elf_file *file = elf_file_open(&site->source);

		table->debug_frame_sought = true;
		if (file && !elf_file_debug_section(file, "frame")) {
			struct elf_file *separate = elf_file_open_debug(&site->source, file);

			elf_file_free(file);
			file = separate;
		}
		if (!file || !elf_file_debug_section(file, "frame"))
			return NULL;
		table->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
		/* In part only: a huge one would be dropped and read again for ever. */
		table->owner->budget.spent += MIN(file->size, LOAD_BUDGET_SIZE / 16);
		elf_file_detach(file);
		table->debug_file = TAKE(file);
	}
	return table->dwarf ? dwarf_getcfi(table->dwarf) : NULL;
}

static struct code_reader reader_for(const struct code_site *site)
{
	return (struct code_reader){ site->table->file, &site->source, &site->table->code_blocks };
}

/* As linked; 0 outside the file's segments. A return address may be just past the end of one. */
static uint64_t address_of(const struct code_site *site, bool after_call)
{
	const struct elf_segment *segment =
		elf_file_segment_at_offset(site->table->file, site->offset - after_call);

	return segment ? site->offset - segment->offset + segment->address : 0;
}

static bool go_rule(const struct unwind_table *table, uint64_t address, struct frame_rule *out)
{
	int64_t size;
	enum go_frame frame = go_table_frame(table->go, address, &size);

	if (frame == GO_FRAME_OUTERMOST) {
		out->kind = FRAME_OUTERMOST;
	} else if (frame == GO_FRAME_SIZED) {
		out->kind = FRAME_CALLED;
		out->has_frame_record = size;
		table->arch->go_rule(size, out);
	}
	out->switches_stack = frame == GO_FRAME_SWITCHES_STACK;
	return frame != GO_FRAME_NONE;
}

static void compile_rule(const struct code_site *site, bool after_call, struct frame_rule *out)
{
	const struct unwind_table *table = site->table;
	const struct arch *arch = table->arch;
	struct code_reader reader = reader_for(site);
	uint64_t address = address_of(site, after_call);
	uint64_t inside = address - after_call; /* a call may be its function's last instruction */

	if (!address)
		return;
	if (inside == table->file->entry) {
		out->kind = FRAME_OUTERMOST;
		return;
	}
	/* The vdso's table for the return from a signal, where it has one, restores too little. */
	if (site->source.file->kind == FILE_VDSO && arch->stub_rule(code_at(&reader, address), out))
		return;
	if (go_rule(table, inside, out) || cfi_rule(table->eh_frame, arch, inside, out) ||
	    arch->stub_rule(code_at(&reader, address), out) ||
	    cfi_rule(debug_frame(site), arch, inside, out))
		return;
	if (code_walk_rule(&reader, arch, address, after_call, out))
		return;
	if (table->file->entry && inside - table->file->entry < ENTRY_STUB_SIZE)
		out->kind = FRAME_OUTERMOST;
}

static struct cached_site *add_site(const struct code_site *site, bool after_call, uint64_t key)
{
	struct unwind_table *table = site->table;
	struct value_rule saved[MAX_REGISTERS];
	struct frame_rule rule = { .kind = FRAME_UNKNOWN, .saved = saved };
	size_t code_size = code_blocks_size(&table->code_blocks);

	compile_rule(site, after_call, &rule);
	table->owner->budget.spent +=
		SITE_OVERHEAD + code_blocks_size(&table->code_blocks) - code_size;
	return rule_cache_add(&table->rules, key, &rule);
}

/* NULL where memory ran out. */
static struct cached_site *find_site(const struct code_site *site, bool after_call)
{
	uint64_t key = site->offset * 2 + after_call;

	return rule_cache_find(&site->table->rules, key) ?: add_site(site, after_call, key);
}

const struct frame_rule *code_site_rule(const struct code_site *site, bool after_call)
{
	static const struct frame_rule unknown = { .kind = FRAME_UNKNOWN };
	const struct cached_site *cached = find_site(site, after_call);

	return cached ? cached->rule : &unknown;
}

bool code_site_is_return(const struct code_site *site)
{
	struct cached_site *cached = find_site(site, true);

	if (cached && cached->is_return == UNASKED) {
		struct code_reader reader = reader_for(site);
		struct span before = code_before(&reader, address_of(site, true));
		/* Go begins a goroutine with a return address that no call has pushed. */
		bool made_up = cached->rule->kind == FRAME_SIGNAL ||
			       (cached->rule->kind == FRAME_OUTERMOST && site->table->go);

		cached->is_return = made_up || site->table->arch->ends_in_call(before) ? YES : NO;
	}
	return cached && cached->is_return == YES;
}

bool code_site_follows_clone(const struct code_site *site)
{
	struct cached_site *cached = find_site(site, false);

	if (cached && cached->follows_clone == UNASKED) {
		struct code_reader reader = reader_for(site);
		uint64_t address = address_of(site, false);
		bool follows = site->table->arch->follows_clone(code_before(&reader, address),
								code_at(&reader, address));

		cached->follows_clone = follows ? YES : NO;
	}
	return cached && cached->follows_clone == YES;
}

bool code_site_is_python(const struct code_site *site)
{
	struct unwind_table *table = site->table;

	if (table->is_python == UNASKED) {
		AUTO(elf_file_free) struct elf_file *file = elf_file_open(&site->source);
		struct span names =
			elf_section_bytes(file ? elf_file_section(file, ".dynstr", NULL) : NULL);
		bool found = names.size && memmem(names.data, names.size, PYTHON_EVALUATOR,
						  sizeof(PYTHON_EVALUATOR));

		table->is_python = found ? YES : NO;
	}
	return table->is_python == YES;
}
