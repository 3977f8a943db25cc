/* Which file systems have a server, and so may stop answering. */
#pragma once

#include "perfdata/sideband.h"

/* As the process's mounts say, or else ours. It asks no file system. */
bool device_is_remote(uint32_t pid, const struct inode_id *inode);
