# `make arm64` cross-builds the program and the workloads into $(BUILD)/arm64, for scripts/guest.
# ARM64_GOALS names other things to build there, such as unit-tests.

ARM64_GOALS ?= all workloads

.PHONY: arm64
arm64:
	+root=$$(bash -c 'source scripts/lib/guest-images.bash && arm64_root') && \
	libraries=$$root/usr/lib/aarch64-linux-gnu && \
	PKG_CONFIG_LIBDIR=$$libraries/pkgconfig:$$root/usr/share/pkgconfig \
	PKG_CONFIG_SYSROOT_DIR=$$root \
	$(MAKE) BUILD=$(BUILD)/arm64 AR=aarch64-linux-gnu-ar \
		CC="aarch64-linux-gnu-gcc --sysroot=$$root" $(ARM64_GOALS)
