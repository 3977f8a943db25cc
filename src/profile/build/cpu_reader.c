/* The CPUs that the job had, and who took them. */
#include "profile/build/fact_reader.h"

const struct fact_reader cpu_reader = { 0 };
