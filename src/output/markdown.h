/* What Markdown outputs share. */
#pragma once

#include <stdio.h>

/* So that it stays text, in a table's cell too. */
void markdown_write_text(FILE *out, const char *text);
