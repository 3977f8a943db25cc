/* What each process ran, and where. */
#include "profile/build/fact_reader.h"

const struct fact_reader command_reader = { 0 };
