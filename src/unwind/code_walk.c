#include "unwind/code_walk.h"

#define MAX_STEPS 2048
#define MAX_PENDING 128
#define STACK_ALIGNMENT 16
/* How far from an address to look for the start of its function, and for a mention of that. */
#define START_SEARCH_SIZE 2048

/* A place on the stack, by the value that sp or fp had where the walk began. */
struct place {
	uint8_t base; /* NO_REGISTER: not known */
	int64_t offset;
};

static const struct place nowhere = { NO_REGISTER, 0 };

/* What the path has done with the frame pointer or the link register. */
struct history {
	struct place loaded, stored;
	bool was_stored;
};

struct path {
	uint64_t address;
	struct place sp, fp;
	struct history saved_fp, saved_link;
	struct place call; /* the highest sp at a call */
	unsigned calls;
};

struct walk {
	const struct code_reader *reader;
	const struct arch *arch;
	uint64_t goal; /* the return address to reach; 0 to reach a return */
	struct path pending[MAX_PENDING];
	size_t pending_count, steps;
	uint64_t seen[MAX_STEPS]; /* the targets of jumps */
	size_t seen_count;
};

static struct place moved(struct place place, int64_t by)
{
	return (struct place){ place.base, place.offset + by };
}

static void apply_transfer(struct history *history, struct transfer transfer, struct place sp)
{
	/* From a store on, the path saves and restores a value that it already had. */
	if (transfer.kind == TRANSFER_NONE || history->was_stored)
		return;
	history->was_stored = transfer.kind == TRANSFER_STORE;
	*(history->was_stored ? &history->stored : &history->loaded) = moved(sp, transfer.offset);
}

static void apply(struct path *path, const struct instruction *instruction)
{
	if (instruction->effect == STACK_ADD)
		path->sp = moved(path->sp, instruction->amount);
	else if (instruction->effect == STACK_FROM_FP)
		path->sp = moved(path->fp, instruction->amount);
	else if (instruction->effect == STACK_TO_FP)
		path->fp = moved(path->sp, instruction->amount);
	else
		path->sp = nowhere;
	apply_transfer(&path->saved_fp, instruction->fp, path->sp);
	apply_transfer(&path->saved_link, instruction->link, path->sp);
	if (instruction->fp.kind == TRANSFER_LOAD)
		path->fp = nowhere;
	path->calls += instruction->flow == FLOW_CALL;
	if (instruction->flow == FLOW_CALL &&
	    (path->call.base != path->sp.base || path->call.offset < path->sp.offset))
		path->call = path->sp;
	path->address += instruction->size;
}

static void add_pending(struct walk *walk, const struct path *path, uint64_t target)
{
	for (size_t i = 0; i < walk->seen_count; i++)
		if (walk->seen[i] == target)
			return;
	if (walk->pending_count == MAX_PENDING)
		return;
	walk->seen[walk->seen_count++] = target;
	walk->pending[walk->pending_count] = *path;
	walk->pending[walk->pending_count++].address = target;
}

/*
 * A call that never returns may be the last of its function. A path through it runs on into the
 * next function, and gives itself away by returning with no frame of its own around that call.
 */
static bool is_true_return(const struct path *path)
{
	return path->sp.base != NO_REGISTER &&
	       (path->call.base != path->sp.base || path->call.offset < path->sp.offset);
}

static bool follow(struct walk *walk, struct path *path)
{
	struct instruction next;

	while (walk->steps++ < MAX_STEPS &&
	       walk->arch->decode(code_at(walk->reader, path->address), path->address, &next)) {
		if (next.flow == FLOW_RETURN)
			return !walk->goal && is_true_return(path);
		/* After a call the link register is stale: only another function would save it. */
		if (next.link.kind == TRANSFER_STORE && path->call.base != NO_REGISTER &&
		    path->saved_link.loaded.base == NO_REGISTER)
			break;
		apply(path, &next);
		if (next.flow == FLOW_CALL && path->address == walk->goal)
			return true;
		if (next.flow == FLOW_JUMP || next.flow == FLOW_BRANCH)
			add_pending(walk, path, next.target);
		if (next.flow == FLOW_CALL)
			add_pending(walk, path, path->address);
		if (next.flow != FLOW_NEXT && next.flow != FLOW_BRANCH)
			break;
	}
	return false;
}

/* The path with the fewest calls is the least likely to have passed one that does not return. */
static struct path take_pending(struct walk *walk)
{
	size_t best = walk->pending_count - 1;

	for (size_t i = best; i--;)
		if (walk->pending[i].calls < walk->pending[best].calls)
			best = i;
	return TAKE_LEAVING(walk->pending[best], walk->pending[--walk->pending_count]);
}

static bool find_path(struct walk *walk, uint64_t from, bool after_call, struct path *out)
{
	struct place sp = { walk->arch->sp, 0 };

	walk->steps = walk->seen_count = 0;
	walk->pending_count = 1;
	walk->pending[0] = (struct path){ .address = from,
					  .sp = sp,
					  .fp = { walk->arch->fp, 0 },
					  .saved_fp = { nowhere, nowhere, false },
					  .saved_link = { nowhere, nowhere, false },
					  .call = after_call ? sp : nowhere };
	while (walk->pending_count) {
		*out = take_pending(walk);
		if (follow(walk, out))
			return true;
	}
	return false;
}

static void add_saved(struct frame_rule *rule, unsigned target, struct place place)
{
	if (place.base == rule->cfa.base)
		frame_rule_save(rule, target, BASE_CFA, place.offset - rule->cfa.offset);
	else if (place.base != NO_REGISTER)
		frame_rule_save(rule, target, place.base, place.offset);
}

/* entry is where the stack pointer was when the function was entered. */
static void make_rule(const struct arch *arch, struct place entry, struct place fp,
		      struct place link, struct frame_rule *out)
{
	if (arch->pushed_by_call)
		link = entry;
	out->kind = FRAME_CALLED;
	out->derived = true;
	out->return_register = arch->link;
	out->cfa = value_rule_sum(entry.base, entry.offset + arch->pushed_by_call);
	add_saved(out, arch->fp, fp);
	add_saved(out, arch->link, link);
	out->has_frame_record = arch_has_frame_record(arch, out);
}

/* The nearest address before this one that nearby code calls, or takes as a pointer; or 0. */
static uint64_t find_function_start(const struct walk *walk, uint64_t address)
{
	uint64_t low = address - MIN(address, START_SEARCH_SIZE), start = 0;

	for (uint64_t at = low; at - low < 2 * START_SEARCH_SIZE; at += walk->arch->alignment) {
		struct instruction mention;

		if (walk->arch->decode(code_at(walk->reader, at), at, &mention) &&
		    (mention.flow == FLOW_CALL || mention.flow == FLOW_NEXT) &&
		    mention.target >= low && mention.target < address)
			start = MAX(start, mention.target);
	}
	return start;
}

static bool rule_from_start(struct walk *walk, uint64_t address, struct frame_rule *out)
{
	const struct arch *arch = walk->arch;
	uint64_t start = find_function_start(walk, address);
	struct path path;

	walk->goal = address;
	if (!start || !find_path(walk, start, false, &path) || path.sp.base != arch->sp)
		return false;

	int64_t size = -path.sp.offset;
	if (size <= 0 || (size + arch->pushed_by_call) % STACK_ALIGNMENT)
		return false;
	make_rule(arch, (struct place){ arch->sp, size }, moved(path.saved_fp.stored, size),
		  moved(path.saved_link.stored, size), out);
	return true;
}

/* A frame that makes calls keeps the stack aligned, and has put its return address on it. */
static bool is_plausible(const struct arch *arch, const struct path *path, bool after_call)
{
	if (after_call && !arch->pushed_by_call && path->saved_link.loaded.base == NO_REGISTER)
		return false;
	if (path->sp.base == arch->sp)
		return path->sp.offset >= 0 &&
		       (!after_call ||
			(path->sp.offset + arch->pushed_by_call) % STACK_ALIGNMENT == 0);
	/* Code that juggles its return address after it has left its frame. */
	return !arch->pushed_by_call || path->sp.offset == arch->pushed_by_call;
}

bool code_walk_rule(const struct code_reader *reader, const struct arch *arch, uint64_t address,
		    bool after_call, struct frame_rule *out)
{
	struct walk walk = { .reader = reader, .arch = arch };
	struct path path;

	if (!find_path(&walk, address, after_call, &path) || !is_plausible(arch, &path, after_call))
		return after_call && rule_from_start(&walk, address, out);
	make_rule(arch, path.sp, path.saved_fp.loaded, path.saved_link.loaded, out);
	return true;
}
