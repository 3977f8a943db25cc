/* Chooses the frame of a stack that a person would change. */
#pragma once

#include "profile/profile.h"

#define NO_SITE SIZE_MAX

/* The index of the site among the stack's frames. */
size_t stack_site_index(const struct profile_stack *stack);
