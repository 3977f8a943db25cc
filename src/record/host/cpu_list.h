/* Sets of CPUs, which may have gaps. */
#pragma once

#include <stdint.h>

#include "base/array.h"
#include "base/error.h"

#define CPU_LIST_MAX_CPU 65535

/* In ascending order, each once. */
typedef ARRAY(int) cpu_list;

/* Adds those of a text such as "0-3,8". */
struct error *cpu_list_parse(const char *text, cpu_list *list);
struct error *cpu_list_online(cpu_list *list);
/* One more than the highest CPU that this machine could ever have. */
struct error *cpu_list_possible_end(int *end);
bool cpu_list_has(const cpu_list *list, int cpu);
/* The time that a hypervisor has taken from all CPUs since boot; 0 where that is not known. */
uint64_t cpus_stolen_ns(void);
