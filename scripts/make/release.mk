# What is handed to others: `make dist` (source), `make deb` and `make static-release`.

RELEASE := offcpu-rec-$(VERSION)
SOURCE_ARCHIVE := $(BUILD)/$(RELEASE).tar.gz
SOURCE_PARTS := Makefile LICENSE README.md action.yml .ci .gitignore .clang-format .clang-tidy .shellcheckrc \
	bpf docs examples include packaging scripts skel src templates tests

.PHONY: dist deb static-release
dist:
	@mkdir -p $(BUILD)
	tar --exclude=node_modules --exclude='*.skel.h' --owner=0 --group=0 --sort=name \
		--transform='s,^,$(RELEASE)/,S' -czf $(SOURCE_ARCHIVE) $(wildcard $(SOURCE_PARTS))

deb: dist
	packaging/build-deb $(SOURCE_ARCHIVE) $(VERSION) $(BUILD)/deb

static-release: static dist
	packaging/static-release $(BUILD)/static $(SOURCE_ARCHIVE) \
		$(BUILD)/$(RELEASE)-static-$(shell uname -m).tar.gz
