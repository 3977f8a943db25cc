/* The text view. format.h has it as format_text. */
#pragma once

#include "profile/profile.h"

/* Appends its short form: the totals, what was lost, and the top waits. */
struct error *text_summarize(const struct profile *profile, struct buffer *out);
/* The same without waits, for a profile that has only its totals. */
void text_summarize_totals(const struct profile *profile, struct buffer *out);
