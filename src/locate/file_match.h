/* Whether a file that we found is the one that a recording mapped. */
#pragma once

#include <sys/stat.h>

#include "machine/file.h"
#include "objfile/elf_identity.h"

/* The kernel's generations have 32 bits. The recorder keeps a stamp of its own above them. */
#define GENERATION_BITS 32

/* By inode alone: overlayfs and btrfs show stat a device other than the one that perf sees. */
bool file_has_inode(int fd, const struct stat *status, const struct inode_id *inode);
/* Wall-clock nanoseconds: its bytes were written no earlier than this. */
uint64_t file_written_ns(const struct stat *status);
/* Whether a machine of this uname could run it. True where we cannot tell. */
bool file_suits_arch(const struct elf_identity *elf, const char *arch);
/* Whether its code is where the mapping had code; if exact, just as a loader would map it. */
bool file_suits_mapping(const struct elf_identity *elf, const struct file *file, bool exact);

/* Stands in for the id of a file that has none, in the names of caches and archives. */
struct build_id file_inode_key(const struct file *file);
