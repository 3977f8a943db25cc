#include "analysis/wall_limit.h"

#include "base/units.h"

struct error *wall_limit_parse(const char *text, struct wall_limit *out)
{
	const char *number = text + strspn(text, " +");
	char *end;

	*out = (struct wall_limit){ .typed = text, .relative = strpbrk(text, "+%") };
	if (!out->relative)
		return duration_parse(text, 0, &out->ns);
	out->percent = strtod(number, &end);
	if (end == number || end > number + strspn(number, "0123456789.") || end[strspn(end, " %")])
		return error_new("'%s' is neither a duration such as 5m nor a growth such as +10%%",
				 text);
	return NULL;
}

struct error *judge_wall(struct judgment *judgment, const struct wall_limit *limit,
			 const struct baselines *baselines, const struct run *run)
{
	struct check check = { .kind = CHECK_WALL, .ns = run_wall_ns(run), .limit_ns = limit->ns };
	AUTO_BUFFER struct buffer name = { 0 };
	AUTO_BUFFER struct buffer message = { 0 };

	if (limit->relative && !baselines->count)
		return NULL;
	buffer_printf(&name, "wall time = %s", limit->typed);
	buffer_printf(&message, "%s", duration_text(check.ns).text);
	if (limit->relative) {
		check.baseline_ns = run_wall_ns(baselines_typical(baselines));
		check.limit_ns =
			(uint64_t)MIN((double)check.baseline_ns * (1 + limit->percent / 100), 1e18);
		buffer_printf(&message, ", from %s in the baseline%s",
			      duration_text(check.baseline_ns).text,
			      baselines->count > 1 ? "s" : "");
	}
	if (check.ns > check.limit_ns) {
		check.outcome = OUTCOME_FAIL;
		buffer_printf(&message, ", %s over", duration_text(check.ns - check.limit_ns).text);
	} else if (run->profile->cut_short) {
		check.outcome = OUTCOME_UNDECIDED;
		buffer_printf(&message, ", but the recording ends before the run did");
	}
	return judgment_add(judgment, check, &name, &message);
}
