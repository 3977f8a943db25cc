/* Names inside XML. */
#pragma once

#include <stdio.h>

/* Safe between tags and inside an attribute. text is printable, as a profile's strings are. */
void markup_put(FILE *out, const char *text);
/* At most `room` characters, the last an ellipsis where some are left out. */
void markup_put_shortened(FILE *out, const char *text, size_t room);
