# libiberty is optional: without it, C++ and Rust names stay mangled.

ifneq ($(filter /%,$(shell $(CC) -print-file-name=libiberty.a)),)
PROJECT_CPPFLAGS += -DHAVE_LIBIBERTY
EXTRA_LIBS += -liberty
endif
