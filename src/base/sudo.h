/* The user who ran sudo, who should own what we leave behind. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

struct sudo_user {
	uid_t uid;
	gid_t gid;
};

/* False unless we are root on behalf of another user. */
bool sudo_user(struct sudo_user *out);
/* Hands them a file that we have just made. Does nothing without sudo. */
void sudo_give(int fd);
/* Their home directory, for the caller to free. NULL without sudo, or where they have none. */
char *sudo_home(void);
/*
 * From now on files are made, replaced and removed with the rights of a socket's peer, by this
 * thread and those that it starts. Root's right to read stays.
 */
struct error *sudo_write_as_peer(int socket);
