#include "record/events/user_regs.h"

#if defined(__x86_64__)

#define USER32_CODE_SEGMENT 0x23

/* ax bx cx dx si di bp sp ip flags cs ss, then r8 to r15. */
static const uint8_t places[] = { 10, 5,  11, 12, 13, 14, 4, 19, 16, 18,
				  17, 20, 9,  8,  7,  6,  3, 2,	 1,  0 };

uint64_t user_regs_mask(void)
{
	return 0xff0fff;
}

void user_regs_convert(const uint64_t *pt_regs, uint64_t room[WIRE_MAX_REGS], struct sample *sample)
{
	bool narrow = (uint16_t)pt_regs[17] == USER32_CODE_SEGMENT;

	for (size_t i = 0; i < COUNT_OF(places); i++)
		room[i] = pt_regs[places[i]];
	sample->user_regs_abi = narrow ? PERF_SAMPLE_REGS_ABI_32 : PERF_SAMPLE_REGS_ABI_64;
	sample->user_regs =
		(struct span){ (const uint8_t *)room, COUNT_OF(places) * sizeof(*room) };
}

#elif defined(__aarch64__)

/* x0 to x30, sp and pc, in both orders. The state follows. */
#define REGS_KEPT 33
#define STATE_IS_32_BIT 0x10

uint64_t user_regs_mask(void)
{
	return (UINT64_C(1) << REGS_KEPT) - 1;
}

void user_regs_convert(const uint64_t *pt_regs, uint64_t room[WIRE_MAX_REGS], struct sample *sample)
{
	bool narrow = pt_regs[REGS_KEPT] & STATE_IS_32_BIT;

	memcpy(room, pt_regs, REGS_KEPT * sizeof(*room));
	sample->user_regs_abi = narrow ? PERF_SAMPLE_REGS_ABI_32 : PERF_SAMPLE_REGS_ABI_64;
	sample->user_regs = (struct span){ (const uint8_t *)room, REGS_KEPT * sizeof(*room) };
}

#else
#error "offcpu-rec records on x86-64 and arm64"
#endif
