#include "record/stream/command_label.h"

#include <ctype.h>

#include "base/text.h"
#include "perfdata/offcpu.h"
#include "record/stream/program_rules.h"

#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define DIGITS "0123456789"
#define GCC_TEMPORARY "cc??????.o"
#define MAX_NAME_LENGTH 100
#define MAX_SUBCOMMAND_LENGTH 24
#define MAX_NESTING 4
#define MAX_SHELL_COMMANDS 2
#define CARGO_HASH_LENGTH 16

/* The words after a program's name. */
struct arguments {
	const struct program_rule *rule;
	const char *const *next, *const *end;
	bool unsure; /* a word has passed that may have been an operand, or an option's value */
	int depth;
};

enum word_kind {
	WORD_END,
	WORD_OPERAND,
	WORD_AFTER_OPTION, /* an operand, or that option's value */
	WORD_MODE,
	WORD_NAME, /* the value of an option that names the step */
};

static void add_command(struct command_label *label, const char *program, struct arguments args);

static void add_word(struct command_label *label, const char *word, size_t length, bool in_group)
{
	bool group_is_open = label->group_size == label->text.size;

	if (label->text.size)
		buffer_u8(&label->text, ' ');
	buffer_put(&label->text, word, length);
	if (in_group && group_is_open)
		label->group_size = label->text.size;
	if (!label->program_size)
		label->program_size = label->text.size;
}

static void add_to_group(struct command_label *label, const char *word)
{
	add_word(label, word, strlen(word), true);
}

static void add_subject(struct command_label *label, const char *word)
{
	add_word(label, word, strlen(word), false);
}

static bool is_made_of(const char *word, const char *punctuation)
{
	const char *at = word;

	while (isalnum((unsigned char)*at) || *at & 0x80 || (*at && strchr(punctuation, *at)))
		at++;
	return at > word && !*at && at - word <= MAX_NAME_LENGTH;
}

/* Its last part, or NULL for what could be a URL, an assignment, a header or code. */
static const char *file_name(const char *word)
{
	const char *name = basename(word);

	return !strpbrk(word, ":=?") && is_made_of(name, "._+-") && *name != '-' ? name : NULL;
}

static bool is_subcommand(const char *word)
{
	return islower((unsigned char)*word) && !word[strspn(word, LOWER "-_")] &&
	       strlen(word) <= MAX_SUBCOMMAND_LENGTH;
}

static bool is_duration(const char *word)
{
	size_t digits = strspn(word, DIGITS ".");

	return digits && digits <= 9 && (!word[digits] || word_is_in(word + digits, "[smhd]"));
}

static bool is_assignment(const char *word)
{
	return *word != '-' && strchr(word, '=');
}

static enum word_kind next_word(struct arguments *args, const char **word)
{
	const struct program_rule *rule = args->rule;
	bool after_option = false;

	while (args->next < args->end) {
		*word = *args->next++;
		if (**word != '-' && **word != '+') {
			args->unsure |= after_option;
			return after_option ? WORD_AFTER_OPTION : WORD_OPERAND;
		}
		if (!(*word)[1] || word_is_in(*word, rule->final))
			break;
		if (word_is_in(*word, rule->modes))
			return WORD_MODE;
		if (args->next < args->end && word_is_in(*word, rule->naming)) {
			*word = *args->next++;
			return WORD_NAME;
		}

		bool has_value = starts_with(*word, "--") && strchr(*word, '=');
		after_option = !has_value && !word_is_in(*word, rule->flags);
		if (after_option && args->next < args->end && **args->next != '-' &&
		    word_is_in(*word, rule->valued)) {
			args->next++;
			after_option = false;
		}
	}
	args->next = args->end;
	return WORD_END;
}

/* The word right after the last one, unless it is an option. */
static const char *take_operand(struct arguments *args)
{
	return args->next < args->end && **args->next != '-' ? *args->next++ : NULL;
}

static void add_file(struct command_label *label, struct arguments *args)
{
	const char *word, *source = NULL;
	enum word_kind kind;

	if (!args->rule->programs && args->next < args->end && word_is_common_verb(*args->next))
		add_to_group(label, *args->next++);
	while ((kind = next_word(args, &word))) {
		if (kind == WORD_NAME && file_name(word)) {
			if (!word_is_in(file_name(word), GCC_TEMPORARY))
				add_subject(label, file_name(word));
			return;
		}
		if (kind == WORD_MODE) {
			add_to_group(label, word);
			if (strcmp(word, "-E") == 0 && args->next < args->end &&
			    is_subcommand(*args->next))
				add_to_group(label, *args->next++);
		} else if (!source && word_has_source_suffix(word) &&
			   (kind == WORD_OPERAND || args->rule->operand == OPERAND_SOURCE)) {
			source = file_name(word);
		}
	}
	if (source)
		add_subject(label, source);
}

static void add_subcommand(struct command_label *label, struct arguments *args, const char *program)
{
	bool is_target = args->rule->operand == OPERAND_TARGET;
	const char *word;
	enum word_kind kind;

	do
		kind = next_word(args, &word);
	while (kind == WORD_AFTER_OPTION || (kind && is_assignment(word)));
	if (!kind || (args->unsure && !word_is_common_verb(word)))
		return;
	if (is_target && file_name(word))
		add_word(label, file_name(word), strlen(file_name(word)), is_subcommand(word));
	if (is_target || !is_subcommand(word))
		return;
	add_to_group(label, word);

	/* These run what the project has named. Elsewhere the next word may be anything. */
	bool runs_script = word_is_in(program, "npm yarn pnpm bun uv poetry bundle") &&
			   word_is_in(word, "run run-script exec");
	if (next_word(args, &word) == WORD_OPERAND &&
	    (runs_script ? is_made_of(word, "._:-") : word_is_common_verb(word)))
		add_to_group(label, word);
}

static void add_class(struct command_label *label, struct arguments *args)
{
	const char *word;
	enum word_kind kind = next_word(args, &word);

	if ((kind == WORD_NAME || kind == WORD_OPERAND) && file_name(word))
		add_to_group(label, file_name(word));
}

/* After an option that is not known, no word is known to be the command. */
static void skip_known_options(struct arguments *args)
{
	while (args->next < args->end) {
		if (word_is_in(*args->next, args->rule->valued) && args->next + 1 < args->end)
			args->next++;
		else if (!word_is_in(*args->next, args->rule->flags))
			return;
		args->next++;
	}
}

static void add_wrapper(struct command_label *label, const char *name, struct arguments *args)
{
	skip_known_options(args);

	const char *word = take_operand(args);
	const char *limit = word && strcmp(name, "timeout") == 0 && is_duration(word) ? word : NULL;

	if (limit)
		word = take_operand(args);
	while (word && is_assignment(word))
		word = take_operand(args);

	bool has_command = word && file_name(word);
	/* Many scripts begin with env, which their users never typed. */
	if (!has_command || strcmp(name, "env") != 0)
		add_to_group(label, name);
	if (limit)
		add_to_group(label, limit);
	if (has_command)
		add_command(label, word, *args);
}

static void add_shell_line(struct command_label *label, const char *text, int depth)
{
	AUTO_SHELL_LINE struct shell_line line = { .rest = text };
	int shown = 0;

	while (shell_line_next(&line)) {
		struct arguments args = { .next = line.words.items,
					  .end = line.words.items + line.words.count,
					  .depth = depth };

		while (args.next < args.end &&
		       (is_assignment(*args.next) ||
			word_is_in(*args.next, "if then else elif while until do { ! exec")))
			args.next++;
		if (args.next == args.end)
			continue;

		const char *program = *args.next++;
		if (word_is_in(program, "case [[][[]")) /* what follows these is no command */
			break;
		if (!file_name(program) ||
		    word_is_in(program,
			       "cd set export unset echo printf test true for fi done exit"))
			continue;
		if (shown++ == MAX_SHELL_COMMANDS) {
			add_subject(label, "...");
			break;
		}
		if (shown > 1)
			buffer_u8(&label->text, ';');
		add_command(label, program, args);
	}
}

/* Takes "-c LINE", also as "-ec LINE", from among a shell's first options. */
static const char *take_shell_line(struct arguments *args)
{
	bool has_line = false;

	for (const char *const *at = args->next; at < args->end; at++) {
		if (**at != '-' && **at != '+')
			return has_line ? *at : NULL;
		if (word_is_in(*at, args->rule->valued) && at + 1 < args->end)
			at++;
		else if (!(*at)[1 + strspn(*at + 1, "celuvx")] && strchr(*at, 'c'))
			has_line = true;
		else if (!word_is_in(*at, args->rule->flags) && strcmp(*at, "--") != 0)
			break;
	}
	return NULL;
}

/* name is the interpreter's. A script without a suffix is a program to its users. */
static void add_script(struct command_label *label, const char *name, struct arguments *args)
{
	const char *line = args->rule->operand == OPERAND_SHELL ? take_shell_line(args) : NULL;
	const char *word = NULL;
	enum word_kind kind = line ? WORD_END : next_word(args, &word);
	const char *script = kind == WORD_OPERAND ? file_name(word) : NULL;

	if (script && word_is_in(script, "npm-cli.js npx-cli.js")) {
		add_command(label, script[2] == 'm' ? "npm" : "npx", *args);
		return;
	}
	if (!script || strchr(script, '.'))
		add_to_group(label, name);
	if (line) {
		add_to_group(label, "-c");
		add_shell_line(label, line, args->depth);
	} else if (kind == WORD_MODE) {
		add_to_group(label, word);
		if (strcmp(word, "-m") != 0)
			add_file(label, args);
		else if ((word = take_operand(args)) && is_made_of(word, "._"))
			add_command(label, word, *args);
	} else if (script) {
		add_command(label, script, *args);
	}
}

/* The length of a name without the "-0123456789abcdef" that cargo gives it anew with each build. */
static size_t length_without_hash(const char *name, size_t length)
{
	const char *dash = memrchr(name, '-', length);

	return dash && dash > name && name + length - dash == 1 + CARGO_HASH_LENGTH &&
			       strspn(dash + 1, DIGITS "abcdef") == CARGO_HASH_LENGTH
		       ? (size_t)(dash - name)
		       : length;
}

/* Every crate's is called the same, and lies in a folder that is named after the crate. */
static void add_crate_of_build_script(struct command_label *label, const char *path)
{
	const char *end = strrchr(path, '/');
	const char *slash = end ? memrchr(path, '/', (size_t)(end - path)) : NULL;
	size_t length = slash ? (size_t)(end - slash - 1) : 0;
	char crate[MAX_NAME_LENGTH + 1];

	if (!slash || length_without_hash(slash + 1, length) == length)
		return;
	snprintf(crate, sizeof(crate), "%.*s", (int)length_without_hash(slash + 1, length),
		 slash + 1);
	if (file_name(crate))
		add_subject(label, crate);
}

static void add_command(struct command_label *label, const char *program, struct arguments args)
{
	const char *name = basename(program), *word;

	args.rule = program_rule_for(name);
	args.unsure = false;
	if (++args.depth > MAX_NESTING)
		args.next = args.end;
	if (args.rule->operand == OPERAND_SCRIPT || args.rule->operand == OPERAND_SHELL) {
		add_script(label, name, &args);
		return;
	}
	if (args.rule->operand == OPERAND_COMMAND) {
		add_wrapper(label, name, &args);
		return;
	}
	add_word(label, name, length_without_hash(name, strlen(name)), true);
	if (starts_with(name, "build-script-"))
		add_crate_of_build_script(label, program);

	switch (args.rule->operand) {
	case OPERAND_SUBCOMMAND:
	case OPERAND_TARGET:
		add_subcommand(label, &args, name);
		break;
	case OPERAND_DURATION:
		if ((word = take_operand(&args)) && is_duration(word))
			add_subject(label, word);
		break;
	case OPERAND_CLASS:
		add_class(label, &args);
		break;
	default:
		add_file(label, &args);
	}
}

/* Whoever starts a program chooses its first word freely. The kernel cuts a comm short. */
static bool is_own_name(const char *word, const char *comm)
{
	const char *name = file_name(word);

	return name && (program_rule_for(name)->programs || strcmp(name, comm) == 0 ||
			(strlen(comm) == COMM_SIZE - 1 && starts_with(name, comm)));
}

void command_label_make(struct command_label *label, const char *const *words, size_t count,
			const char *comm)
{
	buffer_clear(&label->text);
	label->program_size = label->group_size = 0;
	if (count && (comm ? is_own_name(words[0], comm) : file_name(words[0]) != NULL))
		add_command(label, words[0],
			    (struct arguments){ .next = words + 1, .end = words + count });
	else if (comm)
		add_to_group(label, comm);
}
