#include "analysis/explanation.h"

/* Shorter episodes are told together. */
#define EPISODES_IN_WALL_TIME 100

static struct error *add_estimates(struct explanation *out)
{
	bool asked = question_has_change(&out->question);
	AUTO_ESTIMATOR struct estimator estimator;

	TRY(estimator_start(out->path, asked, &estimator));
	TRY(estimate_savings(&estimator, out->question.by_process ? &out->steps : &out->causes));
	if (asked)
		return estimate_change(&estimator, &out->question.change, &out->estimate);
	memcpy(out->estimate.refusal, estimator.refusal, sizeof(estimator.refusal));
	return NULL;
}

struct error *explanation_make(const struct critical_path *path, const struct question *question,
			       struct explanation *out)
{
	*out = (struct explanation){ .path = path, .question = *question };
	TRY(causes_make(path, CAUSES_BY_SITE, &out->causes));
	if (question->by_process)
		TRY(causes_make(path, question->in_order ? CAUSES_IN_ORDER : CAUSES_BY_PROCESS,
				&out->steps));
	else if (question->in_order)
		TRY(episodes_make(path, &out->causes, path->wall_ns / EPISODES_IN_WALL_TIME,
				  &out->episodes));
	if (question->divided)
		TRY(division_make(path, question->by, &out->division));
	TRY(hang_find(path, &out->hang));
	TRY(cpu_use_measure(path, &out->cpu_use));
	TRY(findings_make(path, &out->causes, &out->cpu_use, &out->findings));
	return add_estimates(out);
}

void explanation_release(struct explanation *explanation)
{
	causes_release(&explanation->causes);
	causes_release(&explanation->steps);
	free(explanation->division.list.items);
	free(explanation->episodes.list.items);
	hang_release(&explanation->hang);
	cpu_use_release(&explanation->cpu_use);
	free(explanation->findings.list.items);
}
