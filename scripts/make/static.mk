# `make static` links $(BUILD)/static/offcpu-rec, which needs no file at run time, and writes
# the licence notices that go with it.

STATIC := $(BUILD)/static
# Only the sources that ask whether they are static are compiled again. Their objects come before
# the archive on the link line, so the archive's are not used.
STATIC_OBJECTS := $(patsubst %.c,$(STATIC)/%.o,$(shell grep -l OFFCPU_STATIC $(CORE_SOURCES)))
# yajl names its static library differently, and libdw's pkg-config file may omit bzip2.
STATIC_LIBS = $(EXTRA_LIBS) \
	$(patsubst -lyajl,-lyajl_s,$(shell $(PKG_CONFIG) --static --libs $(PACKAGES))) \
	-lbz2 -lm -pthread

.PHONY: static
static: $(STATIC)/offcpu-rec $(STATIC)/NOTICE

$(STATIC)/NOTICE: $(STATIC)/offcpu-rec packaging/static-notices
	packaging/static-notices $(STATIC)

$(STATIC_OBJECTS): $(STATIC)/%.o: %.c $(BUILD)/%.o
	@mkdir -p $(@D)
	$(COMPILE) -DOFFCPU_STATIC -c -o $@ $<

$(STATIC)/gaps.a: $(BUILD)/packaging/elfutils_gap.o
	@mkdir -p $(@D)
	$(AR) rcs $@ $^

$(STATIC)/offcpu-rec: $(CLI_OBJECTS) $(STATIC_OBJECTS) $(CORE) | $(STATIC)/gaps.a
	$(CC) $(CFLAGS) $(LDFLAGS) -static -Wl,-Map=$@.map -o $@ $^ \
		-Wl,--start-group $(STATIC_LIBS) -Wl,--end-group $|
