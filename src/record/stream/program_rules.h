/* What is known of how programs read their arguments, and so of which words are harmless. */
#pragma once

#include <stdbool.h>

enum operand {
	OPERAND_FILE,	    /* kept only if it is named as a source file is */
	OPERAND_SOURCE,	    /* the same, and every option that takes one is in `valued` */
	OPERAND_SUBCOMMAND, /* git clone */
	OPERAND_TARGET,	    /* make check */
	OPERAND_DURATION,   /* sleep 30 */
	OPERAND_SCRIPT,	    /* python gen.py */
	OPERAND_SHELL,	    /* the same, or a line after -c */
	OPERAND_CLASS,	    /* java com.shop.Main */
	OPERAND_COMMAND,    /* timeout 4 pytest */
};

/* Each list has shell patterns with a space between two, and may be NULL. */
struct program_rule {
	const char *programs;
	enum operand operand;
	const char *flags;  /* options that take no word after them */
	const char *valued; /* options that do. Any other may or may not. */
	const char *modes;  /* options that are kept, as a subcommand is */
	const char *naming; /* options whose value names the step */
	const char *final;  /* options after which nothing is kept: -c CODE */
};

/* Never NULL: a program that is not known has a rule without `programs`. */
const struct program_rule *program_rule_for(const char *program);
bool word_is_in(const char *word, const char *patterns);
/* Words such as "build" and "install". */
bool word_is_common_verb(const char *word);
bool word_has_source_suffix(const char *word);
