/* Gives up the powers that a thread has no use for. */
#pragma once

enum capability_need {
	NEED_TO_READ,  /* any user's files, a process's root, mappings and memory, and kallsyms */
	NEED_TO_WRITE, /* the same, and to write files and give them to the user behind sudo */
};

/*
 * For a thread that is about to parse what others made. It holds for that thread and for those that
 * it starts, and no exec brings anything back.
 */
void capabilities_keep(enum capability_need need);
