# `make install` and `make uninstall`, with PREFIX and DESTDIR.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
DOCDIR ?= $(DATADIR)/doc/offcpu-rec
# Debian's zsh searches this name under /usr, and site-functions only under /usr/local.
ZSHDIR ?= $(DATADIR)/zsh/$(if $(filter /usr,$(PREFIX)),vendor-completions,site-functions)
BASHDIR ?= $(DATADIR)/bash-completion/completions
FISHDIR ?= $(DATADIR)/fish/vendor_completions.d

MAN_PAGES := $(patsubst docs/%.scd,$(BUILD)/%,$(wildcard docs/man/*.scd))
COMPLETIONS := $(addprefix $(BUILD)/completions/,offcpu-rec _offcpu-rec offcpu-rec.fish)
DOCUMENTS := $(wildcard README.md docs/*.* docs/images/* examples/*.* examples/*/*)

.PHONY: manual install uninstall
manual: $(MAN_PAGES) $(COMPLETIONS)

$(BUILD)/man/offcpu-rec.1: docs/man/offcpu-rec.1.scd
	@mkdir -p $(@D)
	scdoc <$< >$@

# The comments "; examples" and "; options" stand for those of the subcommand's --help.
$(BUILD)/man/offcpu-rec-%.1: src/cli/help/%.txt docs/man/offcpu-rec-%.1.scd $(HELP_INPUTS)
	@mkdir -p $(@D)
	$(call FROM_HELP,man) $(wordlist 1,2,$^) | scdoc >$@

$(BUILD)/completions/offcpu-rec: SHELL_NAME := bash
$(BUILD)/completions/_offcpu-rec: SHELL_NAME := zsh
$(BUILD)/completions/offcpu-rec.fish: SHELL_NAME := fish
$(COMPLETIONS): $(wildcard packaging/completions/*) $(HELP_INPUTS)
	@mkdir -p $(@D)
	$(call FROM_HELP,completions) $(HELP_TEXTS) | awk -v shell=$(SHELL_NAME) \
		-f packaging/completions/generate.awk - packaging/completions/template.$(SHELL_NAME) >$@

# One list serves both directions: $1 is called with a mode or "link", a source and a destination.
define each_installed
$(call $1,755,$(PROGRAM),$(BINDIR)/offcpu-rec)
$(call $1,644,$(LIBRARY),$(LIBDIR)/$(notdir $(LIBRARY)))
$(call $1,link,$(notdir $(LIBRARY)),$(LIBDIR)/$(SONAME))
$(call $1,link,$(SONAME),$(LIBDIR)/liboffcpu.so)
$(call $1,644,$(STATIC_LIBRARY),$(LIBDIR)/liboffcpu.a)
$(call $1,644,include/offcpu.h,$(INCLUDEDIR)/offcpu.h)
$(call $1,template,packaging/offcpu.pc.in,$(LIBDIR)/pkgconfig/offcpu.pc)
$(call $1,644,$(BUILD)/completions/offcpu-rec,$(BASHDIR)/offcpu-rec)
$(call $1,644,$(BUILD)/completions/_offcpu-rec,$(ZSHDIR)/_offcpu-rec)
$(call $1,644,$(BUILD)/completions/offcpu-rec.fish,$(FISHDIR)/offcpu-rec.fish)
$(foreach page,$(MAN_PAGES),$(call $1,644,$(page),$(DATADIR)/man/man1/$(notdir $(page))))
$(foreach file,$(DOCUMENTS),$(call $1,644,$(file),$(DOCDIR)/$(file)))
endef

put_644 = install -D -m 644 $1 "$2"
put_755 = install -D -m 755 $1 "$2"
put_link = ln -sf $1 "$2"
put_template = sed -e 's|@VERSION@|$(VERSION)|' -e 's|@LIBDIR@|$(LIBDIR)|' \
	-e 's|@INCLUDEDIR@|$(INCLUDEDIR)|' -e 's|@STATIC_LIBS@|$(strip $(STATIC_LIBS))|' $1 | \
	install -D -m 644 /dev/stdin "$2"

define put
@$(call put_$1,$2,$(DESTDIR)$3)

endef

define remove
@$(RM) "$(DESTDIR)$3"

endef

# The loader finds a library under /usr/local only through its cache.
REFRESH_LOADER = $(if $(DESTDIR),,@if [ "$$(id -u)" = 0 ]; then /sbin/ldconfig; fi)

install: all library manual
	$(call each_installed,put)
	$(REFRESH_LOADER)
	@echo "Installed $(DESTDIR)$(BINDIR)/offcpu-rec, its library and its manual"

uninstall:
	$(call each_installed,remove)
	@if [ -d "$(DESTDIR)$(DOCDIR)" ]; then find "$(DESTDIR)$(DOCDIR)" -type d -empty -delete; fi
	$(REFRESH_LOADER)
