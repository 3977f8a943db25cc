# The BPF program, and the skeleton that carries it in the binary: skel/ARCH/offcpu.skel.h.

CLANG ?= clang
BPFTOOL ?= $(shell scripts/find-tool bpftool)
BPF_ARCH := $(shell $(CC) -dumpmachine | sed 's/-.*//; s/x86_64/x86/; s/aarch64/arm64/')
# -mcpu=v2 is what every supported kernel can run. The headers in asm/ that we need are generic.
BPF_CFLAGS := -target bpf -mcpu=v2 -O2 -g -std=gnu11 -D__TARGET_ARCH_$(BPF_ARCH) -Iinclude \
	-idirafter /usr/include/$(shell uname -m)-linux-gnu -ffile-prefix-map=$(CURDIR)=. \
	-Wall -Wextra -Wshadow $(if $(WERROR),-Werror)
SKELETON := skel/$(BPF_ARCH)/offcpu.skel.h

PROJECT_CPPFLAGS += -isystem $(dir $(SKELETON))

# `gen object` drops the DWARF and keeps the BTF.
$(SKELETON): $(wildcard bpf/* include/*.h) skel/skel.mk
	@mkdir -p $(@D)
	$(CLANG) $(BPF_CFLAGS) -c -o $(@D)/compiled.o bpf/offcpu.bpf.c
	$(BPFTOOL) gen object $(@D)/offcpu.bpf.o $(@D)/compiled.o
	$(BPFTOOL) gen skeleton $(@D)/offcpu.bpf.o name offcpu_bpf >$@

$(filter $(BUILD)/src/record/bpf/%,$(CORE_OBJECTS)): $(SKELETON)
