#include "base/log.h"

#include <stdarg.h>
#include <stdio.h>

void log_at(const struct log *log, enum log_level level, const char *format, ...)
{
	char message[4608]; /* a whole path and a sentence, with no allocation to fail */
	va_list args;

	if (!log || !log->emit)
		return;
	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	log->emit(log->context, level, message);
}
