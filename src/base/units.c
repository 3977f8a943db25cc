#include "base/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdbool.h>
#include <string.h>
#include <time.h>

struct unit {
	const char *name;
	uint64_t scale;
};

static const char *skip_blanks(const char *text)
{
	while (isspace((unsigned char)*text))
		text++;
	return text;
}

/* Not strtod, which follows the locale and takes "inf", "1e3" and hex. */
static bool read_decimal(const char **text, long double *value)
{
	long double divisor = 1;
	bool point = false, digits = false;

	for (*value = 0;; ++*text) {
		if (**text == '.' && !point) {
			point = true;
		} else if (isdigit((unsigned char)**text)) {
			*value = *value * 10 + (**text - '0');
			divisor *= point ? 10 : 1;
			digits = true;
		} else {
			*value /= divisor;
			return digits;
		}
	}
}

/* The table ends with the unit named "", which is the scale of a bare number. */
static bool read_quantity(const char *text, const struct unit *unit, uint64_t *result)
{
	long double value;

	text = skip_blanks(text);
	if (!read_decimal(&text, &value))
		return false;
	text = skip_blanks(text);

	size_t length = strcspn(text, " \t\r\n");
	if (*skip_blanks(text + length))
		return false;
	while (strlen(unit->name) != length || strncasecmp(unit->name, text, length) != 0) {
		if (!*unit->name)
			return false;
		unit++;
	}
	if ((!unit->scale && value > 0) || !(value * unit->scale < (long double)INT64_MAX))
		return false;
	*result = (uint64_t)(value * unit->scale + 0.5L);
	return true;
}

struct error *duration_parse(const char *text, uint64_t bare_unit_ns, uint64_t *ns)
{
	const struct unit units[] = {
		{ "ns", 1 },
		{ "us", NS_PER_US },
		{ "\u00b5s", NS_PER_US },
		{ "\u03bcs", NS_PER_US },
		{ "ms", NS_PER_MS },
		{ "s", NS_PER_S },
		{ "sec", NS_PER_S },
		{ "m", 60 * NS_PER_S },
		{ "min", 60 * NS_PER_S },
		{ "h", 3600 * NS_PER_S },
		{ "d", 86400 * NS_PER_S },
		{ "", bare_unit_ns },
	};

	if (!read_quantity(text, units, ns))
		return error_new(
			"'%s' is not a duration; write a number and a unit, as in 500us, 1.5ms, 2s or 1m",
			text);
	return NULL;
}

struct error *size_parse(const char *text, uint64_t *bytes)
{
	static const struct unit units[] = {
		{ "B", 1 },
		{ "K", 1 << 10 },
		{ "KB", 1 << 10 },
		{ "KiB", 1 << 10 },
		{ "M", 1 << 20 },
		{ "MB", 1 << 20 },
		{ "MiB", 1 << 20 },
		{ "G", 1 << 30 },
		{ "GB", 1 << 30 },
		{ "GiB", 1 << 30 },
		{ "T", 1ULL << 40 },
		{ "TB", 1ULL << 40 },
		{ "TiB", 1ULL << 40 },
		{ "", 1 },
	};

	if (!read_quantity(text, units, bytes))
		return error_new(
			"'%s' is not a size; write a number and a unit, as in 64K, 500M or 2G",
			text);
	return NULL;
}

struct error *number_parse(const char *text, uint64_t min, uint64_t max, uint64_t *value)
{
	const char *digits = skip_blanks(text);
	char *end;

	errno = 0;
	*value = strtoull(digits, &end, 10);
	if (!isdigit((unsigned char)*digits) || errno || *skip_blanks(end) || *value < min ||
	    *value > max)
		return error_new("'%s' is not a whole number from %" PRIu64 " to %" PRIu64, text,
				 min, max);
	return NULL;
}

/* Three significant digits, in the largest unit that leaves a whole part. */
static struct short_text scaled_text(uint64_t amount, double step, const char *const names[4])
{
	struct short_text out;
	double value = (double)amount;
	size_t unit = 0;

	for (; unit < 3 && value >= 999.5; unit++)
		value /= step;

	int decimals = unit == 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
	snprintf(out.text, sizeof(out.text), "%.*f %s", decimals, value, names[unit]);
	return out;
}

struct short_text duration_text(uint64_t ns)
{
	if (!ns)
		return (struct short_text){ "0 s" };
	return scaled_text(ns, 1000, (const char *const[]){ "ns", "us", "ms", "s" });
}

struct short_text size_text(uint64_t bytes)
{
	return scaled_text(bytes, 1024, (const char *const[]){ "B", "KiB", "MiB", "GiB" });
}

uint64_t timespec_ns(struct timespec time)
{
	return time.tv_sec < 0 ? 0 : (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_nsec;
}

uint64_t clock_now_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return timespec_ns(now);
}

uint64_t monotonic_ns(void)
{
	return clock_now_ns(CLOCK_MONOTONIC);
}
