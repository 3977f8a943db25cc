/* Files that were mapped during a recording, caught before they could vanish. Thread-safe. */
#pragma once

#include <sys/stat.h>

#include "locate/cache.h"
#include "locate/process_facts.h"

struct pins;

/* Borrows cache. */
struct error *pins_new(struct cache *cache, struct pins **out);
void pins_free(struct pins *pins);

uint64_t pins_new_files(const struct pins *pins);
/* As locator_pin_record. Gives the generation for the record to carry. */
uint64_t pins_take(struct pins *pins, const struct mmap_fields *mmap, uint64_t time_ns);
/* The bytes that were caught, or -1. The id may be known without them. */
int pins_open(struct pins *pins, const struct inode_id *inode, struct build_id *id);
/* The cache has the file now, so a copy need not be kept. */
void pins_settle(struct pins *pins, const struct inode_id *inode);
/* Whether a file with this inode still has the bytes that it had when it was mapped. */
bool pins_unchanged(const struct pins *pins, const struct stat *status,
		    const struct inode_id *inode);
/* As roots_open and roots_open_recent. */
int pins_open_root(struct pins *pins, uint32_t pid);
int pins_open_recent_root(struct pins *pins, size_t index);
/* As locator_process_facts. */
bool pins_process_facts(struct pins *pins, uint32_t pid, struct process_facts *out);
void pins_sweep(struct pins *pins);
