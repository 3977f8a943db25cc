# `make library` builds liboffcpu, shared and static. Both show only what offcpu.h declares.

# Goes up when a program built against an earlier offcpu.h would break.
ABI := 0
SONAME := liboffcpu.so.$(ABI)
LIBRARY := $(BUILD)/liboffcpu.so.$(VERSION)
STATIC_LIBRARY := $(BUILD)/liboffcpu.a
LIBRARY_INPUTS := $(filter $(BUILD)/src/library/%,$(CORE_OBJECTS)) $(CORE)
OBJCOPY ?= $(shell $(CC) -print-prog-name=objcopy)

.PHONY: library
library: $(LIBRARY) $(STATIC_LIBRARY)

$(LIBRARY): $(LIBRARY_INPUTS) packaging/liboffcpu.map
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(SONAME),--no-undefined \
		-Wl,--version-script=packaging/liboffcpu.map -o $@ $(LIBRARY_INPUTS) $(LIBS)
	ln -sf $(@F) $(BUILD)/$(SONAME)
	ln -sf $(SONAME) $(BUILD)/liboffcpu.so

# One object with its inner names made local, so that none clashes with a name in the user's program.
$(STATIC_LIBRARY): $(LIBRARY_INPUTS)
	$(CC) -r -nostdlib -o $(@:.a=.o) $^
	$(OBJCOPY) --localize-hidden $(@:.a=.o)
	$(RM) $@
	$(AR) rcs $@ $(@:.a=.o)
