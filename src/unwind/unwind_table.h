/*
 * The rules of each mapped file. A rule is compiled when a stack first needs it, from the best
 * source that the file has, and kept. Files with one build id share their rules.
 */
#pragma once

#include "locate/elf_source.h"
#include "objfile/load_budget.h"
#include "unwind/arch.h"

struct unwind_table;

/* Zeroed is empty. */
struct unwind_tables {
	struct table by_identity;
	ARRAY(struct unwind_slot) by_file;
	struct load_budget budget;
};

/* An address in a file's code. */
struct code_site {
	struct elf_source source;
	struct unwind_table *table; /* NULL where the file cannot be read */
	uint64_t offset;
};

/* Sets site->table from site->source. */
void unwind_tables_find(struct unwind_tables *tables, const struct arch *arch,
			struct code_site *site);
/* Starts afresh if the tables have grown too large. All rules and sites are then void. */
void unwind_tables_trim(struct unwind_tables *tables);
void unwind_tables_release(struct unwind_tables *tables);

/* These need a site that has a table. after_call: the site is a return address. */
const struct frame_rule *code_site_rule(const struct code_site *site, bool after_call);
/* Whether the site can be a return address: it follows a call, or is the return from a signal. */
bool code_site_is_return(const struct code_site *site);
/* Whether a thread that clone has just made begins at the site. */
bool code_site_follows_clone(const struct code_site *site);
/* Whether the site is in the file that runs Python code. */
bool code_site_is_python(const struct code_site *site);
