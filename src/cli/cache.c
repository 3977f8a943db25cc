/* offcpu-rec cache */
#include "base/text.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "locate/cache_upkeep.h"
#include "options.h"

struct request {
	const char *action, *directory, *max_size;
	char **files;
	bool verbose;
};

static struct error *take_option(void *context, int option, const char *value)
{
	struct request *request = context;

	if (option == OPTION_MAX_SIZE)
		request->max_size = value;
	else if (option == OPTION_BUILDID_DIR)
		request->directory = value;
	else if (option == 'v')
		request->verbose = true;
	return NULL;
}

static struct error *parse_options(struct request *request, int argc, char **argv)
{
	TRY(syntax_parse(&cache_syntax, argc, argv, take_option, request));
	if (optind == argc)
		return error_new(
			"cache needs one of list, add and prune; see 'offcpu-rec cache --help'");
	request->action = argv[optind];
	request->files = argv + optind + 1;
	return NULL;
}

static struct error *print_entry(const struct cache_entry *entry, bool with_size)
{
	const char *start = entry->directory;
	AUTO_FREE char *path = strndup(start, (size_t)(strrchr(start, '/') - start));
	AUTO_BUFFER struct buffer line = { 0 };

	if (!path)
		return error_no_memory();
	buffer_printf(&line, "%s ", entry->unidentified ? "-" : build_id_text(&entry->id).text);
	if (with_size)
		buffer_printf(&line, "%10s ", size_text(entry->size).text);
	text_append_printable(&line, path + starts_with(path, "/["));
	puts(buffer_string(&line));
	return buffer_check(&line);
}

static struct error *list(struct cache *cache, const struct request *request)
{
	AUTO_CACHE_LISTING struct cache_listing listing = { 0 };

	TRY(cache_list(cache, &listing));
	ARRAY_FOR_EACH(entry, listing.entries)
		TRY(print_entry(entry, request->verbose));
	if (fflush(stdout) != 0 || ferror(stdout))
		return error_os(errno, "cannot write the list");
	if (isatty(STDOUT_FILENO))
		log_notice(&console_log, "%s in %s", size_text(listing.size).text,
			   cache_path(cache));
	return NULL;
}

/* One bad file does not keep the others out. */
static struct error *add(struct cache *cache, const struct request *request)
{
	struct error *last = NULL;
	struct build_id id;

	if (!request->files[0])
		return error_new("cache add needs the files to add");
	for (char **file = request->files; *file; file++) {
		struct error *err = cache_add(cache, *file, &id);

		if (!err)
			log_notice(&console_log, "cached %s as %s", *file, build_id_text(&id).text);
		if (err && last)
			console_fail(last, 0);
		last = err ?: last;
	}
	return last;
}

static struct error *prune(struct cache *cache, const struct request *request)
{
	struct cache_pruned pruned;
	uint64_t max_size;

	if (!request->max_size)
		return error_new("cache prune needs --max-size, such as --max-size 1G");

	struct error *err = size_parse(request->max_size, &max_size);
	if (err)
		return error_wrap(err, "--max-size");
	TRY(cache_prune(cache, max_size, &pruned));
	log_notice(&console_log, "removed %zu %s (%s); %s is left in %s", pruned.entries,
		   pruned.entries == 1 ? "entry" : "entries", size_text(pruned.bytes).text,
		   size_text(pruned.bytes_left).text, cache_path(cache));
	return NULL;
}

static struct error *run(const struct request *request)
{
	static const struct {
		const char *name;
		struct error *(*run)(struct cache *cache, const struct request *request);
	} actions[] = { { "list", list }, { "add", add }, { "prune", prune } };
	AUTO(cache_free) struct cache *cache = NULL;

	for (size_t i = 0; i < COUNT_OF(actions); i++) {
		if (strcmp(request->action, actions[i].name) != 0)
			continue;
		if (actions[i].run != add && request->files[0])
			return syntax_unexpected(&cache_syntax, request->files[0]);
		if (actions[i].run != prune && request->max_size)
			return error_new("--max-size goes with 'cache prune'");
		TRY(cache_new(request->directory, &cache));
		return actions[i].run(cache, request);
	}
	return error_new("'%s' is not something that cache does; choose list, add or prune",
			 request->action);
}

int cache_main(int argc, char **argv)
{
	struct request request = { .action = "" };

	return console_status(parse_options(&request, argc, argv) ?: run(&request));
}
