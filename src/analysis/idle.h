/* Which waits are idle, asked of the wait graph. docs/report.md states the rules for users. */
#pragma once

#include "profile/profile.h"

/* For profile_options.judge_idle: corrects what each span's stack suggests. */
struct error *idle_judge(const struct profile *profile, bool *idle);
