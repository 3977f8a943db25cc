#include "profile/site.h"

/* From the worst to the best. */
enum site_rank {
	RANK_NONE,
	RANK_UNNAMED_RUNTIME,
	RANK_RUNTIME,
	RANK_NATIVE,
	RANK_SCRIPT_RUNTIME,
	RANK_SCRIPT_LIBRARY,
	RANK_SCRIPT_USER,
};

static enum site_rank rank_of(const struct profile_frame *frame)
{
	/* A JIT's map also names its own stubs, which are no part of the script. */
	if (frame->kind == FRAME_SCRIPT || (frame->jit && frame->named && !frame->runtime))
		return frame->runtime	? RANK_SCRIPT_RUNTIME
		       : frame->library ? RANK_SCRIPT_LIBRARY
					: RANK_SCRIPT_USER;
	if (!frame->named && !frame->file)
		return RANK_NONE;
	if (frame->runtime)
		return frame->named ? RANK_RUNTIME : RANK_UNNAMED_RUNTIME;
	return RANK_NATIVE;
}

/* The user's call into a library is a better site than the library's own, if it has a name. */
static size_t leave_libraries(const struct profile_stack *stack, size_t site)
{
	for (size_t i = site + 1; i-- > 0;) {
		const struct profile_frame *frame = stack->frames[i];

		if (rank_of(frame) == RANK_NATIVE && !frame->library)
			return frame->named ? i : site;
	}
	return site;
}

size_t stack_site_index(const struct profile_stack *stack)
{
	enum site_rank best = RANK_NONE;
	size_t site = NO_SITE;

	for (size_t i = stack->user_depth; i-- > 0;) {
		enum site_rank rank = rank_of(stack->frames[i]);

		if (rank > best) {
			best = rank;
			site = i;
		}
	}
	return best == RANK_NATIVE ? leave_libraries(stack, site) : site;
}
