#include "machine/address_space.h"

/*
 * A sorted array whose free room sits where the last change was. Programs map at falling or rising
 * addresses, so an insertion seldom moves anything.
 */
struct address_space {
	size_t users;
	size_t count, capacity;
	size_t gap; /* how many mappings come before the free room */
	const struct mapping *last_hit;
	struct mapping slots[];
};

static struct mapping *slot(struct address_space *space, size_t index)
{
	return &space->slots[index < space->gap ? index : index + space->capacity - space->count];
}

const struct mapping *address_space_at(struct address_space *space, size_t index)
{
	return space && index < space->count ? slot(space, index) : NULL;
}

/* The index of the first mapping that ends after the address. */
static size_t first_after(struct address_space *space, uint64_t address)
{
	size_t low = 0;

	for (size_t high = space->count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (slot(space, middle)->end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct mapping *address_space_find(struct address_space *space, uint64_t address)
{
	if (!space)
		return NULL;

	const struct mapping *found = space->last_hit;
	if (found && address >= found->start && address < found->end)
		return found;

	found = address_space_at(space, first_after(space, address));
	if (!found || address < found->start)
		return NULL;
	space->last_hit = found;
	return found;
}

/* Makes *owner its caller's alone, with room for a mapping that splits another. */
static struct address_space *make_writable(struct address_space **owner)
{
	struct address_space *old = *owner;
	size_t count = old ? old->count : 0;

	if (old && old->users == 1 && old->capacity - count >= 2)
		return old;

	size_t capacity = count + count / 2 + 8;
	struct address_space *copy = malloc(sizeof(*copy) + capacity * sizeof(struct mapping));
	if (!copy)
		return NULL;

	*copy = (struct address_space){
		.users = 1, .count = count, .capacity = capacity, .gap = count
	};
	for (size_t i = 0; i < count; i++)
		copy->slots[i] = *slot(old, i);
	address_space_drop(old);
	*owner = copy;
	return copy;
}

static void move_gap(struct address_space *space, size_t to)
{
	size_t room = space->capacity - space->count;
	size_t from = space->gap;

	if (to < from)
		memmove(space->slots + to + room, space->slots + to,
			(from - to) * sizeof(struct mapping));
	else
		memmove(space->slots + from, space->slots + from + room,
			(to - from) * sizeof(struct mapping));
	space->gap = to;
}

static void put_at_gap(struct address_space *space, const struct mapping *mapping)
{
	space->slots[space->gap++] = *mapping;
	space->count++;
}

struct error *address_space_insert(struct address_space **owner, const struct mapping *mapping)
{
	if (mapping->start >= mapping->end)
		return NULL;
	if (*owner && (*owner)->count >= ADDRESS_SPACE_MAX_MAPPINGS)
		return error_new("a process has more than the limit of %d mappings",
				 ADDRESS_SPACE_MAX_MAPPINGS);

	struct address_space *space = make_writable(owner);
	if (!space)
		return error_no_memory();

	struct mapping before = { 0 };
	struct mapping after = { 0 };

	space->last_hit = NULL;
	move_gap(space, first_after(space, mapping->start));
	for (; space->gap < space->count; space->count--) {
		const struct mapping *old = slot(space, space->gap);

		if (old->start >= mapping->end)
			break;
		if (old->start < mapping->start) {
			before = *old;
			before.end = mapping->start;
		}
		if (old->end > mapping->end) {
			after = *old;
			after.start = mapping->end;
			if (old->file->kind != FILE_KERNEL)
				after.file_offset += mapping->end - old->start;
		}
	}
	if (before.file)
		put_at_gap(space, &before);
	put_at_gap(space, mapping);
	if (after.file)
		put_at_gap(space, &after);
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
	if (space && --space->users == 0)
		free(space);
}
