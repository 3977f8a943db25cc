# The page's sources become one array of bytes, which src/output/page.c fills with a profile.

PAGE_TEMPLATE := $(BUILD)/generated/page_template.h

$(PAGE_TEMPLATE): scripts/bundle-page $(wildcard src/output/page/*)
	@mkdir -p $(@D)
	scripts/bundle-page >$(@:.h=.html)
	od -An -v -tx1 $(@:.h=.html) | sed "s/ \(..\)/'\\\\x\1',/g" >$@

$(BUILD)/src/output/page.o: $(PAGE_TEMPLATE)
