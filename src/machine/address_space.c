/*
 * A treap whose nodes are shared. A change copies only the nodes on its way down, so each fork
 * costs the logarithm of the number of mappings.
 */
#include "machine/address_space.h"

struct address_space {
	struct address_space *lower, *higher;
	uint32_t users;
	uint32_t priority; /* no less than its children's */
	struct mapping mapping;
};

/* The node's own address is in it, so that no recording can choose the shape of the tree. */
static uint32_t priority_of(const struct address_space *node)
{
	uint64_t mixed =
		((uintptr_t)node ^ node->mapping.start << 7) * UINT64_C(0x9e3779b97f4a7c15);

	return (uint32_t)((mixed ^ mixed >> 29) * UINT64_C(0xbf58476d1ce4e5b9) >> 32);
}

static struct address_space *node_new(const struct mapping *mapping)
{
	struct address_space *node = malloc(sizeof(*node));

	if (node) {
		*node = (struct address_space){ .users = 1, .mapping = *mapping };
		node->priority = priority_of(node);
	}
	return node;
}

const struct mapping *address_space_from(const struct address_space *space, uint64_t address)
{
	const struct mapping *found = NULL;

	while (space) {
		if (space->mapping.end <= address) {
			space = space->higher;
			continue;
		}
		found = &space->mapping;
		space = found->start <= address ? NULL : space->lower;
	}
	return found;
}

const struct mapping *address_space_below(const struct address_space *space, uint64_t address)
{
	const struct mapping *found = NULL;

	for (; space; space = space->mapping.start < address ? space->higher : space->lower)
		if (space->mapping.start < address)
			found = &space->mapping;
	return found;
}

const struct mapping *address_space_find(const struct address_space *space, uint64_t address)
{
	const struct mapping *found = address_space_from(space, address);

	return found && found->start <= address ? found : NULL;
}

/* Copies each shared node that a split at the address would change. */
static bool own_path(struct address_space **link, uint64_t address)
{
	for (struct address_space *node; (node = *link);
	     link = node->mapping.start < address ? &node->higher : &node->lower) {
		if (node->users == 1)
			continue;

		struct address_space *copy = malloc(sizeof(*copy));
		if (!copy)
			return false;
		*copy = *node;
		copy->users = 1;
		address_space_share(copy->lower);
		address_space_share(copy->higher);
		node->users--;
		node = *link = copy;
	}
	return true;
}

/* Parts the mappings that start below the address from the others. */
static void split(struct address_space *node, uint64_t address, struct address_space **below,
		  struct address_space **others)
{
	while (node) {
		if (node->mapping.start < address) {
			*below = node;
			below = &node->higher;
			node = *below;
		} else {
			*others = node;
			others = &node->lower;
			node = *others;
		}
	}
	*below = *others = NULL;
}

static struct address_space *join(struct address_space *lower, struct address_space *higher)
{
	struct address_space *root, **link = &root;

	while (lower && higher) {
		if (lower->priority > higher->priority) {
			*link = lower;
			link = &lower->higher;
			lower = *link;
		} else {
			*link = higher;
			link = &higher->lower;
			higher = *link;
		}
	}
	*link = lower ?: higher;
	return root;
}

struct mapping mapping_part(const struct mapping *mapping, uint64_t start, uint64_t end)
{
	struct mapping part = *mapping;

	part.start = MAX(start, mapping->start);
	part.end = MIN(end, mapping->end);
	if (mapping->file->kind != FILE_KERNEL)
		part.file_offset += part.start - mapping->start;
	return part;
}

struct error *address_space_insert(struct address_space **owner, const struct mapping *mapping)
{
	if (mapping->start >= mapping->end)
		return NULL;

	AUTO_FREE struct address_space *added = node_new(mapping);
	AUTO_FREE struct address_space *rest = NULL;
	if (!added)
		return error_no_memory();

	uint64_t start = mapping->start, end = mapping->end;
	const struct mapping *last = address_space_below(*owner, end);
	if (last && last->end > end) {
		struct mapping part = mapping_part(last, end, UINT64_MAX);

		if (!(rest = node_new(&part)))
			return error_no_memory();
	}
	if (!own_path(owner, start) || !own_path(owner, end))
		return error_no_memory();

	struct address_space *before, *covered, *after;
	split(*owner, start, &before, &after);
	split(after, end, &covered, &after);
	address_space_drop(covered);
	for (struct address_space *node = before; node; node = node->higher)
		node->mapping.end = MIN(node->mapping.end, start);
	*owner = join(join(before, TAKE(added)), join(TAKE(rest), after));
	return NULL;
}

struct address_space *address_space_share(struct address_space *space)
{
	if (space)
		space->users++;
	return space;
}

void address_space_drop(struct address_space *space)
{
	while (space && --space->users == 0) {
		AUTO_FREE struct address_space *node = space;

		address_space_drop(node->lower);
		space = node->higher;
	}
}
