#include "profile/build/test_names.h"

#include <ctype.h>

#include "base/text.h"
#include "profile/store.h"

#define RUST_CALLER "test::__rust_begin_short_backtrace"

/* Frames from one on to the leaf. */
struct frames {
	const struct profile_frame *const *at, *const *end;
};

static bool has_suffix(const char *text, const char *suffix)
{
	size_t length = strlen(text), wanted = strlen(suffix);

	return length >= wanted && strcmp(text + length - wanted, suffix) == 0;
}

static const char *after_last(const char *text, char separator)
{
	const char *found = strrchr(text, separator);

	return found ? found + 1 : text;
}

static const char *file_name_of(const struct profile_frame *frame)
{
	return frame->source_file ? after_last(frame->source_file, '/') : "";
}

static bool is_users(const struct profile_frame *frame)
{
	return frame->kind == FRAME_SCRIPT && !frame->runtime && !frame->library;
}

static bool is_not_runtimes(const struct profile_frame *frame)
{
	return frame->kind == FRAME_SCRIPT && !frame->runtime;
}

static bool is_script(const struct profile_frame *frame)
{
	return frame->kind == FRAME_SCRIPT;
}

static const struct profile_frame *first_that(struct frames inner,
					      bool (*wanted)(const struct profile_frame *))
{
	for (; inner.at < inner.end; inner.at++)
		if (wanted(*inner.at))
			return *inner.at;
	return NULL;
}

/* Before 3.11 a nested function has no "<locals>", and passes for any other. */
static bool may_be_python_test(const struct profile_frame *frame)
{
	return is_script(frame) && !strchr(frame->name, '<') &&
	       (is_users(frame) || strstr(file_name_of(frame), "test"));
}

static bool is_named_as_python_test(const struct profile_frame *frame)
{
	return may_be_python_test(frame) && starts_with(after_last(frame->name, '.'), "test");
}

/* Decorators and event loops may come between. A test of another name must be called directly. */
static const struct profile_frame *python_test_among(struct frames inner)
{
	const struct profile_frame *called = first_that(inner, is_script);
	const struct profile_frame *named = first_that(inner, is_named_as_python_test);

	if (named)
		return named;
	return called && is_users(called) && may_be_python_test(called) ? called : NULL;
}

/* "test_shop.py::TestCart::test_total", as pytest takes it. */
static void name_pytest(struct frames inner, struct buffer *name)
{
	const struct profile_frame *test = python_test_among(inner);

	if (!test)
		return;
	buffer_printf(name, "%s::", file_name_of(test));
	for (const char *at = test->name; *at; at++)
		buffer_put(name, *at == '.' ? "::" : at, *at == '.' ? 2 : 1);
}

/* Which test asked for it is a value, and so is not recorded. */
static void name_fixture(struct frames inner, struct buffer *name)
{
	const struct profile_frame *fixture =
		first_that(inner, is_users) ?: first_that(inner, is_not_runtimes);

	if (fixture && !strchr(fixture->name, '<'))
		buffer_printf(name, "fixture %s", fixture->name);
}

/* "test_shop.CartTest.test_total", as unittest takes it. */
static void print_dotted(const struct profile_frame *frame, struct buffer *name)
{
	const char *file = file_name_of(frame);

	if (strcmp(file, "__init__.py") != 0)
		buffer_printf(name, "%.*s.", (int)strcspn(file, "."), file);
	buffer_printf(name, "%s", frame->name);
}

static void name_unittest(struct frames inner, struct buffer *name)
{
	const struct profile_frame *test = python_test_among(inner);

	if (test)
		print_dotted(test, name);
}

/* setUp, tearDownClass and their like. */
static void name_unittest_fixture(struct frames inner, struct buffer *name)
{
	for (; inner.at < inner.end && !name->size; inner.at++) {
		const char *method = after_last((*inner.at)->name, '.');

		if ((*inner.at)->kind == FRAME_SCRIPT &&
		    (starts_with(method, "setUp") || starts_with(method, "tearDown")))
			print_dotted(*inner.at, name);
	}
}

/* "CartTest.total": the first method past the JDK's reflection, without its package. */
static void name_junit(struct frames inner, struct buffer *name)
{
	const struct profile_frame *test = first_that(inner, is_not_runtimes);
	const char *start = test ? strrchr(test->name, '.') : NULL;

	while (start && start > test->name && start[-1] != '.')
		start--;
	if (start && !starts_with(test->name, "org.junit."))
		buffer_printf(name, "%s", start);
}

/* "shop::tests::total". The harness calls it from a closure, without which this may be a helper. */
static void name_rust(struct frames inner, struct buffer *name)
{
	for (; inner.at < inner.end; inner.at++) {
		const char *function = (*inner.at)->name, *closure = strstr(function, "::{");

		if (starts_with(function, "core::") || starts_with(function, "<") ||
		    starts_with(function, "test::") || !strstr(function, "::"))
			continue;
		if (closure && !starts_with(function, "std::"))
			buffer_printf(name, "%.*s", (int)(closure - function), function);
		return;
	}
}

/* The frames that call tests. Python's go by their last name, since before 3.11 that is all. */
static const struct caller {
	const char *function;
	const char *file; /* how its path ends; NULL where the function's name is enough */
	void (*name)(struct frames inner, struct buffer *name);
} callers[] = {
	{ "pytest_pyfunc_call", "/_pytest/python.py", name_pytest },
	{ "call_fixture_func", "/_pytest/fixtures.py", name_fixture },
	{ "_teardown_yield_fixture", "/_pytest/fixtures.py", name_fixture },
	{ "_callTestMethod", "case.py", name_unittest },
	{ "_callSetUp", "case.py", name_unittest_fixture },
	{ "_callTearDown", "case.py", name_unittest_fixture },
	{ "_handleClassSetUp", "/unittest/suite.py", name_unittest_fixture },
	{ "_tearDownPreviousClass", "/unittest/suite.py", name_unittest_fixture },
	{ "_handleModuleFixture", "/unittest/suite.py", name_unittest_fixture },
	{ "junit.framework.TestCase.runTest", NULL, name_junit },
	{ "org.junit.runners.model.FrameworkMethod$1.runReflectiveCall", NULL, name_junit },
	{ "org.junit.platform.commons.util.ReflectionUtils.invokeMethod", NULL, name_junit },
	{ RUST_CALLER, NULL, name_rust },
};

static bool is_caller(const struct profile_frame *frame, const struct caller *caller)
{
	if (!caller->file)
		return starts_with(frame->name, caller->function);
	return frame->kind == FRAME_SCRIPT && frame->source_file &&
	       strcmp(after_last(frame->name, '.'), caller->function) == 0 &&
	       has_suffix(frame->source_file, caller->file);
}

/* "TestTotal" of "shop.TestTotal.func1", which may be a subtest or a goroutine that it started. */
static void name_go_test(const struct profile_frame *frame, bool below_runner, struct buffer *name)
{
	const char *function = strchr(after_last(frame->name, '/'), '.');

	if (!function || !starts_with(++function, "Test") || islower((unsigned char)function[4]))
		return;

	size_t length = strcspn(function, ".");
	if (length == strlen("TestMain") && starts_with(function, "TestMain"))
		return;
	if (below_runner || has_suffix(file_name_of(frame), "_test.go") ||
	    (frame->kind == FRAME_NATIVE && starts_with(function + length, ".func")))
		buffer_put(name, function, length);
}

/* "Cart.Total" of "shop::Cart_Total_Test::TestBody", as --gtest_filter takes it. */
static void name_google_test(const struct profile_frame *frame, struct buffer *name)
{
	const char *end =
		strstr(frame->name, "::TestBody")
			? strstr(frame->name, "_Test<") ?: strstr(frame->name, "_Test::TestBody")
			: NULL;
	const char *start = end;

	if (!end)
		return;
	while (start > frame->name && start[-1] != ':')
		start--;

	const char *split = memchr(start, '_', (size_t)(end - start));
	if (split)
		buffer_printf(name, "%.*s.%.*s", (int)(split - start), start,
			      (int)(end - split - 1), split + 1);
}

/* The outermost counts, since a test may run tests of its own. */
struct error *stack_find_test(struct profile *profile, struct profile_stack *model)
{
	AUTO_BUFFER struct buffer name = { 0 };
	bool below_go_runner = false;

	for (size_t i = 0; i < model->user_depth && !name.size; i++) {
		const struct profile_frame *frame = model->frames[i];
		struct frames inner = { model->frames + i + 1, model->frames + model->user_depth };

		for (size_t j = 0; j < COUNT_OF(callers); j++)
			if (is_caller(frame, &callers[j]))
				callers[j].name(inner, &name);
		model->in_rust_test |= starts_with(frame->name, RUST_CALLER);
		name_go_test(frame, below_go_runner, &name);
		name_google_test(frame, &name);
		below_go_runner = strcmp(frame->name, "testing.tRunner") == 0;
	}
	TRY(buffer_check(&name));
	model->test = name.size ? store_string(profile, buffer_string(&name)) : NULL;
	return name.size && !model->test ? error_no_memory() : NULL;
}
