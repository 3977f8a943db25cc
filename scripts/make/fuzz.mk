# Each tests/fuzz/NAME_fuzz.c is a libFuzzer target, with its seeds and findings in
# tests/fuzz/seeds/NAME; the other C files there are shared by all. scripts/fuzz runs one.

FUZZ_NAMES := $(patsubst tests/fuzz/%_fuzz.c,%,$(wildcard tests/fuzz/*_fuzz.c))
FUZZERS := $(FUZZ_NAMES:%=$(BUILD)/tests/fuzz/%_fuzz)
FUZZ_SHARED := $(patsubst %.c,$(BUILD)/%.o,$(filter-out %_fuzz.c,$(wildcard tests/fuzz/*.c)))
FUZZ_CFLAGS := -O1 -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all \
	-fno-omit-frame-pointer

.PHONY: fuzzers fuzz-replay
fuzzers:
	+$(MAKE) BUILD=$(BUILD)/fuzz CC=clang CFLAGS='$(FUZZ_CFLAGS)' \
		$(FUZZ_NAMES:%=$(BUILD)/fuzz/tests/fuzz/%_fuzz)

fuzz-replay: fuzzers
	BUILD=$(BUILD) scripts/fuzz --replay $(FUZZ_NAMES)

$(FUZZERS): %: %.o $(FUZZ_SHARED) $(CORE)
	$(CC) $(CFLAGS) -fsanitize=fuzzer $(LDFLAGS) -o $@ $^ $(LIBS)

-include $(FUZZERS:=.d) $(FUZZ_SHARED:.o=.d)
