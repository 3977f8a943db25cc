# Each tests/fuzz/NAME_fuzz.c is a libFuzzer target, with its seeds and findings in
# tests/fuzz/seeds/NAME; the other C files there are shared by all. scripts/fuzz runs one.

FUZZ_NAMES := $(patsubst tests/fuzz/%_fuzz.c,%,$(wildcard tests/fuzz/*_fuzz.c))
FUZZERS := $(FUZZ_NAMES:%=$(BUILD)/tests/fuzz/%_fuzz)
FUZZ_SHARED := $(patsubst %.c,$(BUILD)/%.o,$(filter-out %_fuzz.c,$(wildcard tests/fuzz/*.c)))
SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
MAKE_SANITIZED = $(MAKE) BUILD=$(BUILD)/sanitized CC=clang CFLAGS='$(SANITIZE)'

.PHONY: fuzzers fuzz-replay sanitized-unit-tests
fuzzers:
	+$(MAKE) BUILD=$(BUILD)/fuzz CC=clang CFLAGS='$(SANITIZE) -fsanitize=fuzzer-no-link' \
		$(FUZZ_NAMES:%=$(BUILD)/fuzz/tests/fuzz/%_fuzz)

# A replay needs no coverage, so it shares a build with the unit tests.
fuzz-replay:
	+$(MAKE_SANITIZED) $(FUZZ_NAMES:%=$(BUILD)/sanitized/tests/fuzz/%_fuzz)
	BUILD=$(BUILD) scripts/fuzz --replay $(FUZZ_NAMES)

sanitized-unit-tests:
	+$(MAKE_SANITIZED) unit-tests

$(FUZZERS): %: %.o $(FUZZ_SHARED) $(CORE)
	$(CC) $(CFLAGS) -fsanitize=fuzzer $(LDFLAGS) -o $@ $^ $(LIBS)

-include $(FUZZERS:=.d) $(FUZZ_SHARED:.o=.d)
