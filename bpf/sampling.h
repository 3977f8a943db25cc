/*
 * Which waits are written, and what each weighs. Plain arithmetic, so that unit tests can run it.
 *
 * A wait at or over its thread's threshold is exact. The time of all shorter ones is laid end to
 * end and cut into strata, each with one random point; the wait that covers a point stands for the
 * whole stratum. The sum is within one stratum of the truth, and no period can alias with it.
 */
#pragma once

#include <linux/types.h>

#define SAMPLING_MAX_THRESHOLD_NS 128000000ULL
/* A thread's threshold stays under this share of its time off CPU, which bounds its error. */
#define SAMPLING_ERROR_DIVISOR 32
/* What is usual for a thread falls by this share at each wait. */
#define USUAL_DECAY_DIVISOR 64
#define RATE_WINDOW_SAMPLES 100
#define RATE_WINDOW_NS 200000000ULL
/* A stack dump of this size costs about as much as the rest of a sample. */
#define RATE_BYTES_PER_SAMPLE 16384
/* So do this many bytes of sections, which are gathered a few at a time. */
#define RATE_SECTION_BYTES_PER_SAMPLE 768

/* A thread that is preempted all over its code gives a user stack for each 67 ms that it runs. */
#define PREEMPTED_QUANTUM_SHIFT 26
#define PREEMPTED_SAME_FRAME 256

#define ARITHMETIC static inline __attribute__((always_inline))

struct strata {
	__u64 threshold_ns; /* also the length of the strata still to be drawn */
	__u64 until_point_ns, after_point_ns, length_ns;
};

struct weight {
	__u64 period_ns, runqueue_ns;
};

struct rate {
	__u64 threshold_ns, window_begin_ns, spent;
};

/* Of a thread's last preemption that was written: the low bits of both. */
struct preempted {
	__u32 stack_pointer, quantum;
};

ARITHMETIC void strata_draw(struct strata *s, __u64 random)
{
	__u64 point = s->threshold_ns ? random % s->threshold_ns : 0;

	s->until_point_ns += s->after_point_ns + point;
	s->after_point_ns = s->threshold_ns - point;
	s->length_ns = s->threshold_ns;
}

/* Whether a wait that has lasted this long will be written, however it goes on. */
ARITHMETIC int strata_will_write(const struct strata *s, __u64 length_ns)
{
	return length_ns >= s->threshold_ns || length_ns > s->until_point_ns;
}

/* For a wait that will not be written. */
ARITHMETIC void strata_pass(struct strata *s, __u64 length_ns)
{
	s->until_point_ns -= length_ns;
}

/*
 * For a short wait that covers a point. Being shorter than a stratum, it covers two at most. Each
 * stratum counts as blocked or as runnable by where its point fell.
 */
ARITHMETIC struct weight strata_weigh(struct strata *s, __u64 length_ns, __u64 blocked_ns,
				      __u64 random)
{
	struct weight weight = { 0, 0 };

	for (int i = 0; i < 2 && length_ns > s->until_point_ns; i++) {
		weight.period_ns += s->length_ns;
		if (s->until_point_ns >= blocked_ns)
			weight.runqueue_ns += s->length_ns;
		strata_draw(s, random);
		random = (random >> 32 | random << 32) * 0x9e3779b97f4a7c15ULL;
	}
	strata_pass(s, length_ns);
	return weight;
}

/* A stall among a thread's usual waits is exact, however high its threshold. */
ARITHMETIC int is_unusual(__u64 usual_ns, __u64 blocked_ns, __u64 lowest_ns)
{
	return blocked_ns >= lowest_ns && blocked_ns > 2 * usual_ns;
}

/* What is usual is a peak that decays. It doubles at most, so one stall does not hide the next. */
ARITHMETIC __u64 usual_after(__u64 usual_ns, __u64 blocked_ns, __u64 lowest_ns)
{
	__u64 most = 2 * usual_ns > lowest_ns ? 2 * usual_ns : lowest_ns;
	__u64 peak = blocked_ns < most ? blocked_ns : most;

	usual_ns -= usual_ns / USUAL_DECAY_DIVISOR;
	return peak > usual_ns ? peak : usual_ns;
}

/*
 * Where a thread was preempted says nothing of why, and a compiler's ever new stacks would be much
 * of a build's file and cost. But a loop that it stays in is worth knowing, and so is its test.
 */
ARITHMETIC int preemption_wants_stack(struct preempted *last, __u64 stack_pointer, __u64 cpu_ns)
{
	struct preempted now = { stack_pointer, cpu_ns >> PREEMPTED_QUANTUM_SHIFT };
	int wants = now.quantum != last->quantum ||
		    now.stack_pointer - last->stack_pointer + PREEMPTED_SAME_FRAME <=
			    2 * PREEMPTED_SAME_FRAME;

	*last = now;
	return wants;
}

/* Moves a CPU's threshold towards the one that holds the cap. It falls at once and rises slowly. */
ARITHMETIC void rate_update(struct rate *rate, __u64 now_ns, __u64 lowest_ns, __u64 ns_per_sample)
{
	__u64 elapsed = now_ns - rate->window_begin_ns;
	__u64 old = rate->threshold_ns > lowest_ns ? rate->threshold_ns : lowest_ns;

	if (rate->spent < RATE_WINDOW_SAMPLES && elapsed < RATE_WINDOW_NS)
		return;

	__u64 wanted = old * rate->spent * ns_per_sample / (elapsed + 1);
	if (wanted > 2 * old)
		wanted = 2 * old;
	rate->threshold_ns =
		wanted < SAMPLING_MAX_THRESHOLD_NS ? wanted : SAMPLING_MAX_THRESHOLD_NS;
	rate->window_begin_ns = now_ns;
	rate->spent = 0;
}

ARITHMETIC __u64 rate_threshold_for(const struct rate *rate, __u64 thread_off_cpu_ns,
				    __u64 lowest_ns)
{
	__u64 threshold = thread_off_cpu_ns / SAMPLING_ERROR_DIVISOR;

	if (threshold > rate->threshold_ns)
		threshold = rate->threshold_ns;
	return threshold > lowest_ns ? threshold : lowest_ns;
}
