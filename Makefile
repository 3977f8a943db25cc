# `make` leaves the program at build/offcpu-rec. Other rules live in scripts/make/.

VERSION := 0.2.0
BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config

WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wmissing-prototypes -Wstrict-prototypes -Wundef \
	-Wvla -Wpointer-arith -Wwrite-strings -Wimplicit-fallthrough $(if $(WERROR),-Werror)
PROJECT_CPPFLAGS := -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DOFFCPU_VERSION='"$(VERSION)"' \
	-Isrc -Iinclude -I$(BUILD)/generated
# Without errno a square root is one instruction, and libm need not be loaded.
PROJECT_CFLAGS := -std=gnu11 -fno-math-errno -pthread -fPIC -fvisibility=hidden $(WARNINGS)
PACKAGES := libbpf libdw libelf libzstd zlib liblzma yajl
EXTRA_LIBS :=

CORE_SOURCES := $(filter-out src/cli/%,$(wildcard src/*/*.c src/*/*/*.c))
CORE_OBJECTS := $(CORE_SOURCES:%.c=$(BUILD)/%.o)
CLI_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard src/cli/*.c)) $(BUILD)/generated/options.o
CORE := $(BUILD)/liboffcpu-core.a
PROGRAM := $(BUILD)/offcpu-rec

COMPILE = $(CC) $(PROJECT_CPPFLAGS) $(CPPFLAGS) $(PROJECT_CFLAGS) $(CFLAGS) -MMD -MP
LIBS = -Wl,--as-needed $(EXTRA_LIBS) $(shell $(PKG_CONFIG) --libs $(PACKAGES)) -lm -pthread

.PHONY: all clean
.DELETE_ON_ERROR:
all: $(PROGRAM)

include $(wildcard skel/*.mk scripts/make/*.mk)

# The program loads its libraries at their first use. A plain link says which, and what of them.
$(PROGRAM): $(BUILD)/generated/late_libraries.o
$(PROGRAM) $(BUILD)/plainly-linked: $(CLI_OBJECTS) $(CORE)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

$(BUILD)/generated/late_libraries.o: $(BUILD)/plainly-linked $(wildcard scripts/make/late*)
	scripts/make/late-libraries $< >$(@:.o=.c)
	$(COMPILE) -fno-lto -Iscripts/make -c -o $@ $(@:.o=.c)

$(CORE): $(CORE_OBJECTS)
	$(RM) $@
	$(AR) rcs $@ $^

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) -c -o $@ $<

clean:
	$(RM) -r $(BUILD) skel/*/

-include $(CORE_OBJECTS:.o=.d) $(CLI_OBJECTS:.o=.d)
