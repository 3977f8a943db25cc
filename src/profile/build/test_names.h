/* Recognises the test that a stack is in, by the frames of the framework that called it. */
#pragma once

#include "profile/profile.h"

/* Sets the test of a stack whose frames are filled in, where they show one. */
struct error *stack_find_test(struct profile *profile, struct profile_stack *model);
