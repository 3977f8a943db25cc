/* Why each wait was made, and what it was on. */
#include "profile/build/fact_reader.h"

const struct fact_reader object_reader = { 0 };
