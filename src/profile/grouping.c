#include "profile/grouping.h"

#include "profile/stable_name.h"

static void add_part(struct buffer *key, const char *text)
{
	buffer_put(key, text ?: "", strlen(text ?: "") + 1);
}

static void add_place(struct buffer *key, const struct profile_stack *stack, bool running)
{
	const struct profile_frame *site = stack->site;

	if (!running) {
		add_part(key, site ? site->name : NULL);
		add_part(key, stack->source);
	} else if (site) {
		/* Running time is spread over many lines, and addresses without a name. */
		add_part(key, site->named || !site->file ? site->name : site->file->path);
	} else if (stack->depth) {
		add_part(key, stack->frames[stack->depth - 1]->name);
	}
}

void grouping_key(struct buffer *key, struct grouped what)
{
	/* For a moment after its exec, a process has its name but no label. */
	bool has_group = what.command && strcmp(what.command->group, what.comm) != 0;

	buffer_u8(key, (uint8_t)what.reason);
	stable_thread_name(key, what.comm);
	buffer_u8(key, 0);
	add_part(key, has_group ? what.command->group : NULL);
	add_part(key, what.test);
	if (what.stack && reason_has_place(what.reason))
		add_place(key, what.stack, what.reason == REASON_CPU);
}
