/* How each process ended. */
#include "profile/build/fact_reader.h"

const struct fact_reader exit_reader = { 0 };
