# The parsers' tables and each --help are made from src/cli/help.

HELP_TEXTS := $(wildcard src/cli/help/*.txt)
HELP_INPUTS := $(wildcard src/cli/help/*) scripts/lib/help.awk
FROM_HELP = awk -f scripts/lib/help.awk -v make=$1

$(BUILD)/generated/options.h: $(HELP_INPUTS)
	@mkdir -p $(@D)
	$(call FROM_HELP,header) $(HELP_TEXTS) >$@

$(BUILD)/generated/options.c: $(HELP_INPUTS)
	@mkdir -p $(@D)
	$(call FROM_HELP,source) $(HELP_TEXTS) >$@

$(BUILD)/generated/options.o: $(BUILD)/generated/options.c
	$(COMPILE) -c -o $@ $<

$(CLI_OBJECTS): | $(BUILD)/generated/options.h
