#include "base/users.h"

#include <string.h>

#include "base/cleanup.h"

/* By name, or with NULL by id. */
static bool find_user(const char *name, uid_t uid, struct user *out)
{
	struct passwd *found = NULL;

#ifdef OFFCPU_STATIC
	AUTO(fclose) FILE *file = fopen("/etc/passwd", "re");

	while (file &&
	       fgetpwent_r(file, &out->entry, out->strings, sizeof(out->strings), &found) == 0 &&
	       (name ? strcmp(found->pw_name, name) != 0 : found->pw_uid != uid))
		found = NULL;
#else
	if (name)
		getpwnam_r(name, &out->entry, out->strings, sizeof(out->strings), &found);
	else
		getpwuid_r(uid, &out->entry, out->strings, sizeof(out->strings), &found);
#endif
	return found;
}

bool user_by_name(const char *name, struct user *out)
{
	return find_user(name, 0, out);
}

bool user_by_id(uid_t uid, struct user *out)
{
	return find_user(NULL, uid, out);
}
