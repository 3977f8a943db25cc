/*
 * forest [STACKS [ROUNDS]]
 * Sleeps ROUNDS times under each of STACKS distinct stacks. A stack spells its number, a frame a
 * digit.
 */
#include "measure.h"

#define THREADS 16
#define SLEEP_US 400

static void descend(long number, long place);

#define DIGIT(digit)                                            \
	static SITE void digit_##digit(long number, long place) \
	{                                                       \
		descend(number, place / 10);                    \
	}
/* clang-format off */
DIGIT(0) DIGIT(1) DIGIT(2) DIGIT(3) DIGIT(4) DIGIT(5) DIGIT(6) DIGIT(7) DIGIT(8) DIGIT(9)

static long stacks, rounds;
/* clang-format on */

static SITE void descend(long number, long place)
{
	static void (*const digits[])(long, long) = { digit_0, digit_1, digit_2, digit_3, digit_4,
						      digit_5, digit_6, digit_7, digit_8, digit_9 };

	if (place)
		digits[number / place % 10](number, place);
	else
		usleep(SLEEP_US);
}

static SITE void *plant(void *first)
{
	long place = 1;

	while (place * 10 < stacks)
		place *= 10;
	for (long number = *(long *)first; number < stacks * rounds; number += THREADS)
		descend(number % stacks, place);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t threads[THREADS];
	long firsts[THREADS];

	stacks = number_argument(argc, argv, 1, 100000);
	rounds = number_argument(argc, argv, 2, 1);
	for (int i = 0; i < THREADS; i++) {
		firsts[i] = i;
		threads[i] = start_thread(plant, &firsts[i]);
	}
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
