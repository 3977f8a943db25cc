/* The wall time divided by command, test, phase or object; and into the episodes of its story. */
#pragma once

#include "analysis/causes.h"

enum divider {
	BY_COMMAND,
	BY_TEST,
	BY_PHASE,
	BY_OBJECT,
	DIVIDER_COUNT,
};

/* As --by takes them. The last is NULL. */
extern const char *const divider_names[DIVIDER_COUNT + 1];

struct portion {
	const char *name; /* NULL for the time that has none */
	uint64_t ns, running_ns, runqueue_ns;
	const struct path_step *largest; /* a step of its largest cause */
	uint64_t largest_ns;		 /* of that cause, with all its threads */
};

struct division {
	ARRAY(struct portion) list; /* largest first; they add up to the wall time */
};

/* The caller frees the list, after a failure too. */
struct error *division_make(const struct critical_path *path, enum divider by,
			    struct division *out);
/* The largest that has a name, or NULL. */
const struct portion *division_largest(const struct division *division);

/* A stretch in which one cause had the path, but for interruptions; or one of many short steps. */
struct episode {
	const struct cause *cause; /* the largest in it */
	uint64_t at_ns, ns;	   /* from the path's beginning */
	uint64_t cause_ns, runqueue_ns;
	bool mixed;
};

struct episodes {
	ARRAY(struct episode) list; /* in order, without gaps */
};

/* Those under least_ns are joined. causes are by site. The caller frees the list. */
struct error *episodes_make(const struct critical_path *path, struct causes *causes,
			    uint64_t least_ns, struct episodes *out);
