/* The test that each wait belongs to. */
#include "profile/build/fact_reader.h"

const struct fact_reader test_reader = { 0 };
