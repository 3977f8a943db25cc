#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "profile/build/test_names.h"
#include "profile/store.h"
#include "runtime/python/paths.h"

#define MAX_DEPTH 16
#define PYTEST "pytest_pyfunc_call@/v/site-packages/_pytest/python.py;"
#define UNITTEST "TestCase._callTestMethod@/usr/lib/python3.11/unittest/case.py;"
#define REFLECTION "java.lang.reflect.Method.invoke@/lib/python3.11/;"

/* Frames are root first. "NAME@FILE" is a script's, and the runtime's if Python would say so. */
static void assert_test(const char *frames, const char *expected)
{
	AUTO(profile_free) struct profile *profile = profile_new(&(struct profile_options){ 0 });
	AUTO_FREE char *text = strdup(frames);
	struct profile_frame made[MAX_DEPTH];
	const struct profile_frame *pointers[MAX_DEPTH];
	struct profile_stack stack = { .frames = pointers };

	for (char *rest = text, *file; (file = strsep(&rest, ";")); stack.user_depth++) {
		const char *name = strsep(&file, "@");

		made[stack.user_depth] = (struct profile_frame){
			.name = name,
			.source_file = file,
			.kind = file ? FRAME_SCRIPT : FRAME_NATIVE,
			.runtime = file && python_owner_of(name, file) == CODE_OF_RUNTIME,
			.library = file && python_owner_of(name, file) == CODE_OF_LIBRARY,
		};
		pointers[stack.user_depth] = &made[stack.user_depth];
	}
	assert_null(stack_find_test(profile, &stack));
	assert_string_equal(stack.test ?: "", expected);
}

static void pytest_is_named_past_decorators_and_not_by_its_helpers(UNUSED void **state)
{
	assert_test(PYTEST "_PyEval_Vector;test_a@/s/test_x.py;test_helper@/s/test_x.py",
		    "test_x.py::test_a");
	assert_test(PYTEST "patched@/usr/lib/python3.11/unittest/mock.py;"
			   "retry.<locals>.wrapper@/s/test_x.py;TestX.test_a@/s/test_x.py",
		    "test_x.py::TestX::test_a");
	assert_test(PYTEST "should_work@/s/test_x.py;helper@/s/test_x.py",
		    "test_x.py::should_work");
	assert_test("call_fixture_func@/v/_pytest/fixtures.py;server@/s/conftest.py",
		    "fixture server");
	assert_test(PYTEST "BaseEventLoop.run_forever@/usr/lib/python3.11/asyncio/base_events.py",
		    "");
	assert_test(
		PYTEST
		"Runner.test_function@/v/site-packages/hypothesis/engine.py;test_a@/s/test_x.py",
		"test_x.py::test_a");
	assert_test(PYTEST "Handle._run@/usr/lib/python3.11/asyncio/events.py;helper@/s/test_x.py",
		    "");
	assert_test("<module>@/s/test_x.py;test_a@/s/test_x.py", "");
}

static void unittest_is_named_by_the_outermost_test(UNUSED void **state)
{
	assert_test(UNITTEST "A.test_a@/s/test_x.py;" UNITTEST "B.test_b@/s/test_y.py",
		    "test_x.A.test_a");
	assert_test("_callSetUp@/l/unittest/case.py;A.setUp@/s/test_x.py;f@/s/test_x.py",
		    "test_x.A.setUp");
}

static void junit_is_named_past_reflection(UNUSED void **state)
{
	assert_test(
		"org.junit.runners.model.FrameworkMethod$1.runReflectiveCall@F.java;" REFLECTION
		"JVM_InvokeMethod;com.shop.CartTest.total@CartTest.java;com.shop.Db.wait@Db.java",
		"CartTest.total");
	assert_test(
		"org.junit.platform.commons.util.ReflectionUtils.invokeMethod@R.java;" REFLECTION
		"CartTest.total@CartTest.java",
		"CartTest.total");
}

static void go_is_named_in_subtests_and_goroutines_too(UNUSED void **state)
{
	assert_test("testing.tRunner;example.com/a.b/shop.TestTotal;time.Sleep", "TestTotal");
	assert_test("runtime.goexit;shop.TestTotal.func1;time.Sleep", "TestTotal");
	assert_test("testing.tRunner;testing.runTests.func1;testing.(*T).Run", "");
	assert_test("main.main;shop.TestMain.func1;shop.Testimony.func1;db.TestConnection", "");
}

static void rust_is_named_only_where_its_closure_is_left(UNUSED void **state)
{
	assert_test("test::__rust_begin_short_backtrace;core::ops::function::FnOnce::call_once;"
		    "shop::tests::total::{{closure}};shop::tests::total;shop::tests::helper",
		    "shop::tests::total");
	assert_test("test::__rust_begin_short_backtrace;core::ops::function::FnOnce::call_once;"
		    "shop::tests::helper;shop::tests::helper::{{closure}}",
		    "");
}

static void google_test_is_named_as_its_filter_takes_it(UNUSED void **state)
{
	assert_test("testing::Test::Run;(anonymous namespace)::Cart_Total_Test::TestBody;helper",
		    "Cart.Total");
	assert_test("shop::Cart_Adds_up_Test<std::pair<int, int> >::TestBody()", "Cart.Adds_up");
}

static void a_path_tells_whose_python_code_it_is(UNUSED void **state)
{
	assert_int_equal(python_owner_of("f", "/usr/lib64/python3.9/ssl.py"), CODE_OF_RUNTIME);
	assert_int_equal(python_owner_of("f", "<frozen os>"), CODE_OF_RUNTIME);
	assert_int_equal(python_owner_of("f", "/v/lib64/python3.9/site-packages/a/b.py"),
			 CODE_OF_LIBRARY);
	assert_int_equal(python_owner_of("f", "/usr/lib/python3/dist-packages/a.py"),
			 CODE_OF_LIBRARY);
	assert_int_equal(python_owner_of("f", "/src/lib/python3-port/a.py"), CODE_OF_USER);
	assert_int_equal(python_owner_of("f", "/usr/lib/python3.11/test/test_ssl.py"),
			 CODE_OF_USER);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(pytest_is_named_past_decorators_and_not_by_its_helpers),
		cmocka_unit_test(unittest_is_named_by_the_outermost_test),
		cmocka_unit_test(junit_is_named_past_reflection),
		cmocka_unit_test(go_is_named_in_subtests_and_goroutines_too),
		cmocka_unit_test(rust_is_named_only_where_its_closure_is_left),
		cmocka_unit_test(google_test_is_named_as_its_filter_takes_it),
		cmocka_unit_test(a_path_tells_whose_python_code_it_is),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
