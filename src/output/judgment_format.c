#include "output/judgment_format.h"

#include "output/json.h"
#include "output/markdown.h"
#include "output/markup.h"
#include "output/phrase.h"

static const char *const kind_names[] = {
	[FINDING_RECORDING] = "recording",
	[FINDING_BUDGET] = "budget",
	[FINDING_BASELINE] = "baseline",
};

static size_t count_of(const struct judgment *judgment, enum outcome outcome)
{
	size_t count = 0;

	ARRAY_FOR_EACH(finding, judgment->findings)
		count += finding->outcome == outcome;
	return count;
}

static void put_conclusion(const struct judgment *judgment, FILE *out)
{
	size_t all = judgment->findings.count;

	if (judgment->outcome == OUTCOME_FAIL)
		fprintf(out, "Failed: %zu of %zu", count_of(judgment, OUTCOME_FAIL), all);
	else if (judgment->outcome == OUTCOME_UNDECIDED)
		fputs("Not passed: too much is missing to judge", out);
	else
		fprintf(out, "Passed: %zu of %zu", all, all);
}

static void put_allowance(const struct judgment *judgment, FILE *out)
{
	fprintf(out,
		"The baseline's noise allowance is %s, and time in the run queue is left out.\n",
		judgment->allowance);
}

/* Whole down to the call into the kernel; the reason stands for the rest. */
static void phrase_stack(struct buffer *out, const struct profile_stack *stack)
{
	size_t depth = stack->user_depth > stack->cut ? stack->user_depth : stack->depth;

	while (depth--)
		buffer_printf(out, "  %s\n", stack->frames[depth]->name);
}

/* Lines that name the wait, its waker and its stack, innermost first. */
static const char *culprit_text(struct buffer *out, const struct profile_wait *wait)
{
	const struct profile_waker *waker = wait->wakers.count ? wait->wakers.items : NULL;

	out->size = 0;
	buffer_printf(out, "%s in thread %s, %s in all and %s at most", reason_name(wait->reason),
		      wait->comm, duration_text(wait->ns).text,
		      duration_text(wait->longest_ns).text);
	if (waker) {
		buffer_printf(out, ", woken by ");
		phrase_waker(out, &(struct row){ .waker = waker });
	}
	buffer_printf(out, ":\n");
	phrase_stack(out, wait->stack);
	return buffer_string(out);
}

static void put_indented(FILE *out, int indent, const char *lines)
{
	for (; *lines; lines = strchr(lines, '\n') + 1)
		fprintf(out, "%*s%.*s\n", indent, "", (int)strcspn(lines, "\n"), lines);
}

/* Several findings can have one cause. */
static bool has_new_culprit(const struct judgment *judgment, const struct finding *finding)
{
	for (const struct finding *earlier = judgment->findings.items; earlier < finding; earlier++)
		if (earlier->culprit == finding->culprit && earlier->kind == finding->kind &&
		    finding->kind == FINDING_BASELINE)
			return false;
	return finding->culprit;
}

struct error *judgment_write_text(const struct judgment *judgment,
				  const struct format_options *options, FILE *out)
{
	static const char *const labels[] = { "ok", "no match", "UNDECIDED", "FAIL" };
	static const char *const colors[] = { "\033[32m", "\033[33m", "\033[1;33m", "\033[1;31m" };
	AUTO_BUFFER struct buffer culprit = { 0 };
	int width = 0;

	ARRAY_FOR_EACH(finding, judgment->findings)
		width = MAX(width, (int)strlen(labels[finding->outcome]));
	ARRAY_FOR_EACH(finding, judgment->findings) {
		fprintf(out, "%s%-*s%s  %s: %s\n", options->color ? colors[finding->outcome] : "",
			width, labels[finding->outcome], options->color ? "\033[0m" : "",
			finding->name, finding->message);
		if (has_new_culprit(judgment, finding))
			put_indented(out, width + 2, culprit_text(&culprit, finding->culprit));
	}
	fputc('\n', out);
	if (*judgment->allowance)
		put_allowance(judgment, out);
	put_conclusion(judgment, out);
	fputs(".\n", out);
	return buffer_check(&culprit);
}

struct error *judgment_write_markdown(const struct judgment *judgment,
				      UNUSED const struct format_options *options, FILE *out)
{
	AUTO_BUFFER struct buffer culprit = { 0 };

	fputs("## Waits. ", out);
	put_conclusion(judgment, out);
	fputs("\n\n| Result | Check | Found |\n|---|---|---|\n", out);
	ARRAY_FOR_EACH(finding, judgment->findings) {
		const char *bold = outcome_passes(finding->outcome) ? "" : "**";

		fprintf(out, "| %s%s%s | ", bold, outcome_name(finding->outcome), bold);
		markdown_write_text(out, finding->name);
		fputs(" | ", out);
		markdown_write_text(out, finding->message);
		fputs(" |\n", out);
	}
	if (*judgment->allowance) {
		fputc('\n', out);
		put_allowance(judgment, out);
	}
	ARRAY_FOR_EACH(finding, judgment->findings) {
		if (!has_new_culprit(judgment, finding))
			continue;
		fputs("\n### ", out);
		markdown_write_text(out, finding->name);
		fputs("\n\n<pre>", out);
		markup_put(out, culprit_text(&culprit, finding->culprit));
		fputs("</pre>\n", out);
	}
	return buffer_check(&culprit);
}

static void put_culprit(struct json *json, const struct profile_wait *wait)
{
	json_object(json, "wait");
	json_string(json, "comm", wait->comm);
	json_string(json, "reason", reason_name(wait->reason));
	json_number(json, "ns", wait->ns);
	json_number(json, "longest_ns", wait->longest_ns);
	json_site(json, wait->stack);
	json_stack(json, "stack", wait->stack);
	json_object_end(json);
}

struct error *judgment_write_json(const struct judgment *judgment,
				  UNUSED const struct format_options *options, FILE *out)
{
	AUTO_JSON struct json json = { 0 };

	TRY(json_start(&json, out, true));
	json_object(&json, NULL);
	json_number(&json, "version", 1);
	json_bool(&json, "passed", outcome_passes(judgment->outcome));
	if (*judgment->allowance)
		json_string(&json, "noise", judgment->allowance);
	json_array(&json, "checks");
	ARRAY_FOR_EACH(finding, judgment->findings) {
		json_object(&json, NULL);
		json_string(&json, "kind", kind_names[finding->kind]);
		json_string(&json, "name", finding->name);
		json_string(&json, "outcome", outcome_name(finding->outcome));
		json_string(&json, "message", finding->message);
		if (finding->kind != FINDING_RECORDING) {
			json_number(&json, "ns", finding->ns);
			json_number(&json, "limit_ns", finding->limit_ns);
		}
		if (finding->kind == FINDING_BASELINE)
			json_number(&json, "baseline_ns", finding->baseline_ns);
		if (finding->culprit)
			put_culprit(&json, finding->culprit);
		json_object_end(&json);
	}
	json_array_end(&json);
	json_object_end(&json);
	return json_finish(&json);
}

struct error *judgment_write_junit(const struct judgment *judgment,
				   UNUSED const struct format_options *options, FILE *out)
{
	static const char *const tags[] = { "system-out", "skipped", "error", "failure" };
	AUTO_BUFFER struct buffer culprit = { 0 };

	fprintf(out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
		"  <testsuite name=\"offcpu-rec check\" tests=\"%zu\" failures=\"%zu\" "
		"errors=\"%zu\" skipped=\"%zu\" time=\"0\">\n",
		judgment->findings.count, count_of(judgment, OUTCOME_FAIL),
		count_of(judgment, OUTCOME_UNDECIDED), count_of(judgment, OUTCOME_NO_MATCH));
	ARRAY_FOR_EACH(finding, judgment->findings) {
		const char *tag = tags[finding->outcome];

		fprintf(out, "    <testcase classname=\"offcpu-rec.%s\" time=\"0\" name=\"",
			kind_names[finding->kind]);
		markup_put(out, finding->name);
		fprintf(out, "\">\n      <%s", tag);
		if (finding->outcome != OUTCOME_PASS) {
			fputs(" message=\"", out);
			markup_put(out, finding->message);
			fputc('"', out);
		}
		fputc('>', out);
		markup_put(out, finding->message);
		if (finding->culprit) {
			fputc('\n', out);
			markup_put(out, culprit_text(&culprit, finding->culprit));
		}
		fprintf(out, "</%s>\n    </testcase>\n", tag);
	}
	fputs("  </testsuite>\n</testsuites>\n", out);
	return buffer_check(&culprit);
}
