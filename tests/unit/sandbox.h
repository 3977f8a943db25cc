/* For tests that work with files: a directory of their own, and made-up programs to put in it. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "perfdata/build_id.h"

#define SANDBOX_CODE_OFFSET 4096
#define SANDBOX_CODE_SIZE 4096

/* The test runs in an empty directory, which is also its home. */
#define sandbox_test(test) cmocka_unit_test_setup_teardown(test, sandbox_enter, sandbox_leave)
int sandbox_enter(void **state);
int sandbox_leave(void **state);

/* The absolute form of a path there. It lives until the test ends. */
const char *sandbox_path(const char *path);
/* These make the directories above, and write in place. */
void sandbox_write(const char *path, const void *data, size_t size);
void sandbox_write_text(const char *path, const char *text);
/* An x86-64 ELF file with one page of code. id is hex, or "" for none. */
void sandbox_write_program(const char *path, const char *id);

struct build_id sandbox_id(const char *hex);
/* Each takes the error. */
void expect_success(struct error *err);
void expect_failure(struct error *err, const char *part_of_message);
/* Takes fd. */
void expect_content(int fd, const char *text);
size_t count_open_descriptors(void);
