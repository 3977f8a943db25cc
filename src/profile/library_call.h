/* The call that a program made into the C library, which may wait in ways of its own. */
#pragma once

#include "profile/profile.h"

/* "getaddrinfo", for a poll inside it. Interned; NULL where the stack does not show one. */
const char *stack_library_call(const struct profile_stack *stack);
