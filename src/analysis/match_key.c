#include "analysis/match_key.h"

#include "profile/stable_name.h"

static bool has_labels(const struct profile *profile)
{
	ARRAY_FOR_EACH(process, profile->processes)
		if ((*process)->command)
			return true;
	return false;
}

static bool has_scripts(const struct profile *profile)
{
	ARRAY_FOR_EACH(frame, profile->frames)
		if ((*frame)->kind == FRAME_SCRIPT)
			return true;
	return false;
}

struct match_basis match_basis_of(const struct profile *const *profiles, size_t count)
{
	size_t labelled = 0, scripted = 0;

	for (size_t i = 0; i < count; i++) {
		labelled += has_labels(profiles[i]);
		scripted += has_scripts(profiles[i]);
	}
	return (struct match_basis){ .labels = labelled == count,
				     .scripts = scripted == count || labelled == count,
				     .same_reasons = !labelled || labelled == count };
}

static const struct profile_frame *site_of(const struct profile_stack *stack, bool scripts)
{
	const struct profile_frame *innermost = NULL;

	if (scripts || !stack->site)
		return stack->site;
	for (size_t i = stack->user_depth; i-- > stack->cut;) {
		const struct profile_frame *frame = stack->frames[i];

		if (frame->kind == FRAME_NATIVE && !frame->runtime)
			return frame;
		if (frame->kind == FRAME_NATIVE && !innermost)
			innermost = frame;
	}
	return stack->site->kind == FRAME_NATIVE ? stack->site : innermost;
}

static void put_part(struct buffer *key, void (*append)(struct buffer *, const char *),
		     const char *text)
{
	if (text)
		append(key, text);
	buffer_u8(key, 0);
}

/* An interpreter's own frames change as it warms up, so a script is matched by its own alone. */
static void put_frames(struct buffer *key, const struct profile_stack *stack, size_t depth,
		       enum frame_kind kind)
{
	for (size_t i = 0; i < depth; i++) {
		if (*stack->frames[i]->name && stack->frames[i]->kind == kind) {
			stable_frame_name(key, stack->frames[i]);
			buffer_u8(key, 0);
		}
	}
}

void match_key(struct buffer *key, struct match_basis basis, enum match_level level,
	       const struct activity *what)
{
	const struct profile_stack *stack = reason_has_place(what->reason) ? what->stack : NULL;
	const struct profile_frame *site = stack ? site_of(stack, basis.scripts) : NULL;
	bool by_user_frames = stack && stack->user_depth > stack->cut && what->reason != REASON_CPU;

	buffer_clear(key);
	buffer_u8(key, (uint8_t)level);
	buffer_u8(key,
		  by_user_frames && !basis.same_reasons ? REASON_OTHER : (uint8_t)what->reason);
	if (site)
		stable_frame_name(key, site);
	buffer_u8(key, 0);
	if (level == MATCH_SITE)
		return;
	put_part(key, stable_thread_name, what->comm);
	if (stack)
		put_frames(key, stack, by_user_frames ? stack->user_depth : stack->depth,
			   site ? site->kind : FRAME_NATIVE);
	buffer_u8(key, 0);
	if (level == MATCH_STACK)
		return;
	put_part(key, stable_label, basis.labels && what->command ? what->command->label : NULL);
	buffer_printf(key, "%s", basis.same_reasons && what->test ? what->test : "");
}

const char *match_key_site(const void *key)
{
	return (const char *)key + 2; /* after the level and the reason */
}

struct match_parts match_key_parts(const char *key)
{
	const char *site = match_key_site(key), *comm = strchr(site, 0) + 1;

	return (struct match_parts){ site, comm, strchr(comm, 0) + 1 };
}
