#include "base/capabilities.h"

#include <linux/capability.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define BIT_OF(capability) (UINT64_C(1) << (capability))

static uint64_t needed(enum capability_need need, uint64_t held)
{
	uint64_t kept = BIT_OF(CAP_DAC_READ_SEARCH) | BIT_OF(CAP_SYS_PTRACE) |
			BIT_OF(CAP_CHECKPOINT_RESTORE) | BIT_OF(CAP_SYSLOG);

	/* Containers often have only the wider of two that would do. */
	if (!(held & BIT_OF(CAP_DAC_READ_SEARCH)))
		kept |= BIT_OF(CAP_DAC_OVERRIDE);
	if (!(held & BIT_OF(CAP_CHECKPOINT_RESTORE)) && need == NEED_TO_READ)
		kept |= BIT_OF(CAP_SYS_ADMIN);
	if (need == NEED_TO_WRITE)
		kept |= BIT_OF(CAP_DAC_OVERRIDE) | BIT_OF(CAP_CHOWN) | BIT_OF(CAP_FOWNER);
	return kept;
}

void capabilities_keep(enum capability_need need)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];

	if (syscall(SYS_capget, &header, sets) < 0)
		return;

	uint64_t kept = needed(need, (uint64_t)sets[1].effective << 32 | sets[0].effective);
	for (int i = 0; i < _LINUX_CAPABILITY_U32S_3; i++, kept >>= 32) {
		sets[i].effective &= (uint32_t)kept;
		sets[i].permitted &= (uint32_t)kept;
		sets[i].inheritable = 0;
	}
	syscall(SYS_capset, &header, sets);
	prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L);
}
