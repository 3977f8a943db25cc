/* The words for what changed on the critical path. Each appends plain text. */
#pragma once

#include "analysis/path_change.h"

/* "asleep in retry (app)", after the connection that led there if there was one. */
void phrase_step(struct buffer *out, const struct path_step *step, unsigned mixed);
void phrase_step_change(struct buffer *out, const struct step_change *change);
/* "4.10 s longer: 3.50 s waiting for tcp 127.0.0.1:5432 (pytest) for test_refund." */
void phrase_path_change(struct buffer *out, const struct path_change *change);
