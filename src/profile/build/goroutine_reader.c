/* The goroutines that a process had parked. */
#include "profile/build/fact_reader.h"

const struct fact_reader goroutine_reader = { 0 };
