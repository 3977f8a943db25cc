#include "record/host/cpu_list.h"

#include "base/io.h"
#include "base/text.h"
#include "base/units.h"

static int compare_cpus(const void *a, const void *b)
{
	return COMPARE(*(const int *)a, *(const int *)b);
}

static struct error *add_range(char *range, cpu_list *list)
{
	char *dash = strchr(range, '-');
	uint64_t first, last;

	if (dash)
		*dash = '\0';
	TRY(number_parse(text_trim(range), 0, CPU_LIST_MAX_CPU, &first));
	TRY(number_parse(text_trim(dash ? dash + 1 : range), first, CPU_LIST_MAX_CPU, &last));
	for (uint64_t cpu = first; cpu <= last; cpu++)
		if (!ARRAY_PUSH(*list, (int)cpu))
			return error_no_memory();

	size_t kept = 0;
	ARRAY_SORT(*list, compare_cpus);
	ARRAY_FOR_EACH(cpu, *list)
		if (!kept || *cpu != list->items[kept - 1])
			list->items[kept++] = *cpu;
	list->count = kept;
	return NULL;
}

struct error *cpu_list_parse(const char *text, cpu_list *list)
{
	AUTO_FREE char *copy = strdup(text);
	if (!copy)
		return error_no_memory();

	for (char *rest = copy, *range; (range = strsep(&rest, ","));) {
		struct error *err = add_range(range, list);
		if (err)
			return error_wrap(err, "'%s' is not a list of CPUs such as 0-3,8", text);
	}
	return NULL;
}

static struct error *read_list(const char *path, cpu_list *list)
{
	AUTO_BUFFER struct buffer text = { 0 };
	struct error *err = read_file(path, MIB, &text);

	if (err)
		return err->os_code == ENOENT ? error_advise(err, "mount sysfs on /sys") : err;
	buffer_u8(&text, 0);
	TRY(buffer_check(&text));
	text.data[strcspn((char *)text.data, "\n")] = '\0';
	return cpu_list_parse((char *)text.data, list);
}

struct error *cpu_list_online(cpu_list *list)
{
	return read_list("/sys/devices/system/cpu/online", list);
}

struct error *cpu_list_possible_end(int *end)
{
	AUTO_ARRAY cpu_list possible = { 0 };

	TRY(read_list("/sys/devices/system/cpu/possible", &possible));
	*end = possible.count ? possible.items[possible.count - 1] + 1 : 1;
	return NULL;
}

bool cpu_list_has(const cpu_list *list, int cpu)
{
	return list->count && bsearch(&cpu, list->items, list->count, sizeof(cpu), compare_cpus);
}

uint64_t cpus_stolen_ns(void)
{
	AUTO_BUFFER struct buffer text = { 0 };
	uint64_t ticks = 0;

	error_free(read_file("/proc/stat", MIB, &text));
	/* The first line is "cpu" and the sums of all CPUs, of which this is the eighth. */
	char *next = strchr(buffer_string(&text), ' ');
	for (int i = 0; next && i < 8; i++)
		ticks = strtoull(next, &next, 10);
	return ticks * (NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK));
}
