/* Looks users up. A static binary cannot load name services, and so reads /etc/passwd. */
#pragma once

#include <pwd.h>
#include <stdbool.h>

struct user {
	struct passwd entry;
	char strings[4096];
};

bool user_by_name(const char *name, struct user *out);
bool user_by_id(uid_t uid, struct user *out);
