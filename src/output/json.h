/* Parts of the json format that other JSON outputs share. */
#pragma once

#include "output/json_writer.h"
#include "profile/profile.h"

/* The names, root first, with "_[k]" after the kernel's. NULL is an empty stack. */
void json_stack(struct json *json, const char *key, const struct profile_stack *stack);
/* "site": the name of the stack's call site, or "". */
void json_site(struct json *json, const struct profile_stack *stack);
/* A field that is left out where the text is NULL. */
void json_known(struct json *json, const char *key, const char *text);
/* The goroutines that were last found asleep, by place. */
void json_parked(struct json *json, const char *key, const struct profile_process *process);
/* "lost": {"samples", "ns", ...} */
void json_loss(struct json *json, const struct profile_loss *lost);
