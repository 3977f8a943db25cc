# What scripts/lint needs from the build: generated headers, and the flags of each kind of file.

.PHONY: lint-flags
lint-flags:
	$(info $(PROJECT_CPPFLAGS) $(CPPFLAGS) -std=gnu11)
	@:

.PHONY: lint-bpf-flags
lint-bpf-flags:
	$(info $(BPF_CFLAGS))
	@:
