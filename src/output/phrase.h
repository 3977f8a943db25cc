/* The words that the views for people share. Each appends plain text. */
#pragma once

#include "analysis/digest.h"
#include "base/units.h"

/* "37%", "<1%" */
struct short_text share_text(uint64_t part, uint64_t whole);

/* Whether a caller of the site is the user's own, not an interpreter's or a test runner's. */
bool is_telling_caller(const struct profile_frame *frame, const struct profile_frame *site);
/* "inner (a.c:7) < outer < main": the call site and up to `callers` of its callers. May be nothing.
 */
void phrase_place(struct buffer *out, const struct profile_stack *stack, size_t callers);
/* The same for a row, which may have no place. */
void phrase_row_place(struct buffer *out, const struct row *row, size_t callers);
/* Whether its thread's name says more than its command does. */
bool thread_has_own_name(const struct profile_wait *wait);
/* "cc1 lvm.c", "cc1" for many like it, "java Shop [pool-#]", or the thread's name. */
void phrase_row_name(struct buffer *out, const struct digest *digest, const struct row *row);
/* "write on /srv/wal", "in test_pay" and "212 commands, the longest is ...", as far as known. */
void phrase_row_subject(struct buffer *out, const struct row *row, const char *separator);
/* "holder in release", with its share where others woke it too. Nothing without a waker. */
void phrase_waker(struct buffer *out, const struct row *row);
/* "perf.data: 3.01 s of make -j2" */
void phrase_heading(struct buffer *out, const struct profile *profile);
/* "Off CPU 192 s: 400 ms waiting, 192 s idle." */
void phrase_totals(struct buffer *out, const struct profile *profile, const struct digest *digest);
/* What is lost or cut, a line each; may be nothing. */
void phrase_gaps(struct buffer *out, const struct profile *profile);

/* What followed " -- " on the recorder's command line, or "". */
const char *source_workload(const struct profile_source *source);

/* Counts characters, which for most scripts is columns. */
size_t text_width(const char *text);
