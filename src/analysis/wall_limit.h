/* --max-wall: a limit on the whole run. */
#pragma once

#include "analysis/baseline.h"

struct wall_limit {
	const char *typed;
	bool relative; /* to the baselines */
	double percent;
	uint64_t ns;
};

/* "5m" or "+10%". Borrows the text. */
struct error *wall_limit_parse(const char *text, struct wall_limit *out);
/* A relative limit with no baselines judges nothing. */
struct error *judge_wall(struct judgment *judgment, const struct wall_limit *limit,
			 const struct baselines *baselines, const struct run *run);
