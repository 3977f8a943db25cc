/* Lets a peer act once a wait has begun, however long the machine takes to get there. */
#pragma once

#include "measure.h"

/* Of a process's main thread. Several looks in a row, since it says so before it leaves its CPU. */
static inline void until_asleep(pid_t pid)
{
	char path[64], state = 0;

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	for (int looks = 0; looks < 3; looks = state == 'S' ? looks + 1 : 0) {
		FILE *file = fopen(path, "r");

		MUST(file && fscanf(file, "%*d %*s %c", &state) == 1);
		fclose(file);
		usleep(2000);
	}
}
