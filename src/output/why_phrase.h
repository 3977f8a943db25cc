/* The words for the parts of a critical path. Each appends plain text. */
#pragma once

#include "analysis/explanation.h"
#include "output/phrase.h"

/* " at index.c:12", unless that line is none that the reader can change. stack may be NULL. */
void phrase_source(struct buffer *out, const struct profile_stack *stack);
/* "in fsync on /srv/wal from save (ld) at index.c:12, for test_save" */
void phrase_activity(struct buffer *out, const struct activity *what);
/* The same for a cause, with its pool, its family's largest, or who took the CPU. */
void phrase_cause(struct buffer *out, const struct critical_path *path, const struct cause *cause);
/* What tells a member from the rest of its family: its command, test, phase or object. */
void phrase_member(struct buffer *out, const struct cause *member);
/* A wait that led to a step: "app on a futex in take_lock < main" */
void phrase_link(struct buffer *out, const struct profile_span *link, size_t callers);
/* "app (tid 12) on lock a in transfer, for 2.00 s" */
void phrase_stuck_thread(struct buffer *out, const struct stuck_thread *stuck);
/* "ends 1.20 s sooner (1.00 s to 1.30 s)" */
void phrase_saving(struct buffer *out, const struct critical_path *path,
		   const struct saving *saves);
void phrase_episode(struct buffer *out, const struct critical_path *path,
		    const struct episode *episode);
/* "80% running; mostly asleep in retry" */
void phrase_portion(struct buffer *out, const struct portion *portion);

/* Whole sentences. */
void phrase_finding(struct buffer *out, const struct explanation *why,
		    const struct finding *finding);
void phrase_hang(struct buffer *out, const struct critical_path *path, const struct hang *hang);
/* The answer to --faster and --cpus. */
void phrase_estimate(struct buffer *out, const struct explanation *why);

/* "2.50 s", or "~2.50 s" where sampling leaves that in doubt. */
struct short_text cause_duration_text(const struct cause *cause);
