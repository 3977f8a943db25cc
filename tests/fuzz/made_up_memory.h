/* A process's memory, made of the input. It is our own, so that the true reader reads it. */
#pragma once

#include "fuzz.h"

#define MADE_UP_WORDS 512

/*
 * Each two bytes become a word: a pointer into the memory, a small number, or the start of one of
 * the texts, which end in NULL. The same words are given each time.
 */
const uint64_t *made_up_memory(const uint8_t *data, size_t size, const char *const *texts);
