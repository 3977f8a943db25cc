/* The phases of a run. */
#include "profile/build/fact_reader.h"

const struct fact_reader phase_reader = { 0 };
