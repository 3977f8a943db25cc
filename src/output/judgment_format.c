#include "output/judgment_format.h"

#include "output/change_phrase.h"
#include "output/diff.h"
#include "output/json.h"
#include "output/markdown.h"
#include "output/markup.h"
#include "output/phrase.h"

/* A failure is a few lines. JSON and JUnit have every check, and JSON whole stacks. */
#define MAX_FRAMES 5
#define MAX_BASELINE_FAILURES 5

static const char *const kind_names[] = {
	[CHECK_RECORDING] = "recording",
	[CHECK_BUDGET] = "budget",
	[CHECK_BASELINE] = "baseline",
	[CHECK_WALL] = "wall",
};

static size_t count_of(const struct judgment *judgment, enum outcome outcome)
{
	size_t count = 0;

	ARRAY_FOR_EACH(check, judgment->checks)
		count += check->outcome == outcome;
	return count;
}

static void put_conclusion(const struct judgment *judgment, FILE *out)
{
	size_t all = judgment->checks.count;

	if (judgment->outcome == OUTCOME_FAIL)
		fprintf(out, "Failed: %zu of %zu", count_of(judgment, OUTCOME_FAIL), all);
	else if (judgment->outcome == OUTCOME_UNDECIDED)
		fputs("Not passed: the recording cannot tell", out);
	else
		fprintf(out, "Passed: %zu of %zu", all, all);
}

static void put_method(const struct judgment *judgment, FILE *out)
{
	if (judgment->baseline_count > 1)
		fprintf(out, "The allowance is the spread of %zu baselines plus %s",
			judgment->baseline_count, judgment->allowance);
	else if (judgment->baseline_count)
		fprintf(out, "The baseline's noise allowance is %s", judgment->allowance);
	if (judgment->baseline_count)
		fputs(", and time in the run queue is left out.\n", out);
	if (judgment->threshold_ns)
		fprintf(out,
			"Under load, waits of up to %s were sampled; the verdicts allow for that.\n",
			duration_text(judgment->threshold_ns).text);
}

/* The names from the call site outward, in the site's own language, and the user's frames if it is
 * one. */
static void phrase_stack(struct buffer *out, const struct profile_stack *stack)
{
	const struct profile_frame *site = stack->site;
	size_t depth = stack->depth, shown = 0;

	while (site && depth && stack->frames[depth - 1] != site)
		depth--;
	while (depth--) {
		const struct profile_frame *frame = stack->frames[depth];

		if (site && (frame->kind != site->kind || frame->runtime > site->runtime ||
			     frame->library > site->library))
			continue;
		if (!frame->named)
			continue;
		if (shown++ == MAX_FRAMES) {
			buffer_printf(out, "\n  ...");
			return;
		}
		buffer_printf(out, "%s\n  %s", shown == 1 ? ":" : "", frame->name);
	}
}

/* Lines that name the wait, its waker and its stack, innermost first. */
static const char *culprit_text(struct buffer *out, const struct profile_wait *wait)
{
	const struct profile_waker *waker = wait->wakers.count ? wait->wakers.items : NULL;

	out->size = 0;
	buffer_printf(out, "%s in %s, %s in all and %s at most", reason_name(wait->reason),
		      wait->test ?: profile_wait_label(wait), duration_text(wait->ns).text,
		      duration_text(wait->longest_ns).text);
	if (wait->stack->source)
		buffer_printf(out, ", at %s", wait->stack->source);
	if (waker) {
		buffer_printf(out, ", woken by ");
		phrase_waker(out, &(struct row){ .waker = waker });
	}
	phrase_stack(out, wait->stack);
	buffer_printf(out, "\n");
	return buffer_string(out);
}

static const char *sentence_of(struct buffer *out, const struct judgment *judgment)
{
	out->size = 0;
	phrase_path_change(out, &judgment->change);
	return buffer_string(out);
}

static const char *message_of(struct buffer *out, const struct check *check)
{
	out->size = 0;
	buffer_printf(out, "%s", check->message);
	if (check->step) {
		buffer_printf(out, "; on the path, ");
		phrase_step(out, check->step, check->mixed);
	}
	return buffer_string(out);
}

static void put_indented(FILE *out, int indent, const char *lines)
{
	for (; *lines; lines = strchr(lines, '\n') + 1)
		fprintf(out, "%*s%.*s\n", indent, "", (int)strcspn(lines, "\n"), lines);
}

/* How many failures against the baselines come before this one. They come largest first. */
static size_t rank_of(const struct judgment *judgment, const struct check *check)
{
	const struct check *first = check;

	while (first > judgment->checks.items && first[-1].kind == CHECK_BASELINE)
		first--;
	return check->kind == CHECK_BASELINE && check->outcome == OUTCOME_FAIL
		       ? (size_t)(check - first)
		       : 0;
}

static bool shows_culprit(const struct judgment *judgment, const struct check *check)
{
	return check->culprit && !rank_of(judgment, check);
}

static size_t count_unlisted(const struct judgment *judgment)
{
	size_t count = 0;

	ARRAY_FOR_EACH(check, judgment->checks)
		count += rank_of(judgment, check) >= MAX_BASELINE_FAILURES;
	return count;
}

struct error *judgment_write_text(const struct judgment *judgment,
				  const struct format_options *options, FILE *out)
{
	static const char *const labels[] = { "ok", "no match", "UNDECIDED", "FAIL" };
	static const char *const colors[] = { "\033[32m", "\033[33m", "\033[1;33m", "\033[1;31m" };
	AUTO_BUFFER struct buffer text = { 0 };
	int width = 0;

	ARRAY_FOR_EACH(check, judgment->checks)
		width = MAX(width, (int)strlen(labels[check->outcome]));
	if (judgment->change.known)
		fprintf(out, "%s\n\n", sentence_of(&text, judgment));
	ARRAY_FOR_EACH(check, judgment->checks) {
		if (rank_of(judgment, check) >= MAX_BASELINE_FAILURES)
			continue;
		fprintf(out, "%s%-*s%s  %s: %s\n", options->color ? colors[check->outcome] : "",
			width, labels[check->outcome], options->color ? "\033[0m" : "", check->name,
			message_of(&text, check));
		if (shows_culprit(judgment, check))
			put_indented(out, width + 2, culprit_text(&text, check->culprit));
	}
	if (count_unlisted(judgment))
		fprintf(out, "%*s  and %zu more, which -f json lists\n", width, "",
			count_unlisted(judgment));
	fputc('\n', out);
	put_method(judgment, out);
	put_conclusion(judgment, out);
	fputs(".\n", out);
	return buffer_check(&text);
}

struct error *judgment_write_markdown(const struct judgment *judgment,
				      UNUSED const struct format_options *options, FILE *out)
{
	AUTO_BUFFER struct buffer text = { 0 };

	fputs("## Waits. ", out);
	put_conclusion(judgment, out);
	if (judgment->change.known) {
		fputs("\n\n", out);
		markdown_write_text(out, sentence_of(&text, judgment));
	}
	fputs("\n\n| Result | Check | Found |\n|---|---|---|\n", out);
	ARRAY_FOR_EACH(check, judgment->checks) {
		const char *bold = outcome_passes(check->outcome) ? "" : "**";

		if (rank_of(judgment, check) >= MAX_BASELINE_FAILURES)
			continue;
		fprintf(out, "| %s%s%s | ", bold, outcome_name(check->outcome), bold);
		markdown_write_text(out, check->name);
		fputs(" | ", out);
		markdown_write_text(out, message_of(&text, check));
		fputs(" |\n", out);
	}
	if (count_unlisted(judgment))
		fprintf(out, "| **fail** | %zu more | |\n", count_unlisted(judgment));
	if (judgment->baseline_count || judgment->threshold_ns)
		fputc('\n', out);
	put_method(judgment, out);
	ARRAY_FOR_EACH(check, judgment->checks) {
		if (!shows_culprit(judgment, check))
			continue;
		fputs("\n### ", out);
		markdown_write_text(out, check->name);
		fputs("\n\n<pre>", out);
		markup_put(out, culprit_text(&text, check->culprit));
		fputs("</pre>\n", out);
	}
	return buffer_check(&text);
}

static void put_culprit(struct json *json, const struct profile_wait *wait)
{
	json_object(json, "wait");
	json_string(json, "comm", wait->comm);
	json_string(json, "reason", reason_name(wait->reason));
	json_number(json, "ns", wait->ns);
	json_number(json, "longest_ns", wait->longest_ns);
	json_known(json, "command", wait->command ? wait->command->label : NULL);
	json_known(json, "test", wait->test);
	json_site(json, wait->stack);
	json_stack(json, "stack", wait->stack);
	json_object_end(json);
}

struct error *judgment_write_json(const struct judgment *judgment,
				  UNUSED const struct format_options *options, FILE *out)
{
	AUTO_JSON struct json json = { 0 };
	AUTO_BUFFER struct buffer text = { 0 };

	TRY(json_start(&json, out, true));
	json_object(&json, NULL);
	json_number(&json, "version", 1);
	json_bool(&json, "passed", outcome_passes(judgment->outcome));
	if (*judgment->allowance)
		json_string(&json, "noise", judgment->allowance);
	if (judgment->threshold_ns)
		json_number(&json, "threshold_ns", judgment->threshold_ns);
	TRY(json_path_change(&json, &judgment->change));
	json_array(&json, "checks");
	ARRAY_FOR_EACH(check, judgment->checks) {
		json_object(&json, NULL);
		json_string(&json, "kind", kind_names[check->kind]);
		json_string(&json, "name", check->name);
		json_string(&json, "outcome", outcome_name(check->outcome));
		json_string(&json, "message", message_of(&text, check));
		if (check->kind != CHECK_RECORDING) {
			json_number(&json, "ns", check->ns);
			json_number(&json, "limit_ns", check->limit_ns);
		}
		if (check->error_ns)
			json_number(&json, "error_ns", check->error_ns);
		if (check->kind == CHECK_BASELINE || check->baseline_ns)
			json_number(&json, "baseline_ns", check->baseline_ns);
		if (check->culprit)
			put_culprit(&json, check->culprit);
		json_object_end(&json);
	}
	json_array_end(&json);
	json_object_end(&json);
	TRY(buffer_check(&text));
	return json_finish(&json);
}

struct error *judgment_write_junit(const struct judgment *judgment,
				   UNUSED const struct format_options *options, FILE *out)
{
	static const char *const tags[] = { "system-out", "skipped", "error", "failure" };
	AUTO_BUFFER struct buffer text = { 0 };

	fprintf(out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
		"  <testsuite name=\"offcpu-rec check\" tests=\"%zu\" failures=\"%zu\" "
		"errors=\"%zu\" skipped=\"%zu\" time=\"0\">\n",
		judgment->checks.count, count_of(judgment, OUTCOME_FAIL),
		count_of(judgment, OUTCOME_UNDECIDED), count_of(judgment, OUTCOME_NO_MATCH));
	ARRAY_FOR_EACH(check, judgment->checks) {
		const char *tag = tags[check->outcome];

		fprintf(out, "    <testcase classname=\"offcpu-rec.%s\" time=\"0\" name=\"",
			kind_names[check->kind]);
		markup_put(out, check->name);
		fprintf(out, "\">\n      <%s", tag);
		if (check->outcome != OUTCOME_PASS) {
			fputs(" message=\"", out);
			markup_put(out, message_of(&text, check));
			fputc('"', out);
		}
		fputc('>', out);
		markup_put(out, message_of(&text, check));
		if (check->culprit) {
			fputc('\n', out);
			markup_put(out, culprit_text(&text, check->culprit));
		}
		fprintf(out, "</%s>\n    </testcase>\n", tag);
	}
	fputs("  </testsuite>\n</testsuites>\n", out);
	return buffer_check(&text);
}
