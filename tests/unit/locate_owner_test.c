#include "sandbox.h"

#include "profile/runtime.h"

#define APP "/home/me/app"
#define DYNAMIC false
#define STATIC true

static void the_file_and_the_language_come_before_the_name(UNUSED void **state)
{
	static const struct {
		enum code_owner owner;
		const char *function, *source;
		enum language language;
		const char *path;
		bool is_static;
	} cases[] = {
		{ CODE_OF_USER, "core::fetch", NULL, LANGUAGE_CXX, APP, DYNAMIC },
		{ CODE_OF_RUNTIME, "core::ops::function::FnOnce::call_once", NULL, LANGUAGE_RUST,
		  APP, DYNAMIC },
		{ CODE_OF_USER, "core::fetch", "/home/me/core/src/lib.rs", LANGUAGE_RUST, APP,
		  DYNAMIC },
		{ CODE_OF_RUNTIME, "<&std::fs::File as std::io::Read>::read", NULL, LANGUAGE_RUST,
		  APP, DYNAMIC },
		{ CODE_OF_USER, "<shop::Cart as core::ops::Drop>::drop", NULL, LANGUAGE_RUST, APP,
		  DYNAMIC },
		{ CODE_OF_RUNTIME, "sleep", "/rustc/1a2b/library/std/src/thread/mod.rs",
		  LANGUAGE_RUST, APP, DYNAMIC },
		{ CODE_OF_LIBRARY, "tokio::park",
		  "/home/me/.cargo/registry/src/x/tokio-1.0.0/src/park.rs", LANGUAGE_RUST, APP,
		  DYNAMIC },
		{ CODE_OF_RUNTIME, "std::thread::join", NULL, LANGUAGE_CXX, APP, STATIC },
		{ CODE_OF_USER, "Parker::park", NULL, LANGUAGE_CXX, APP, DYNAMIC },
		{ CODE_OF_RUNTIME, "Parker::park", NULL, LANGUAGE_CXX,
		  "/opt/jdk/lib/server/libjvm.so", DYNAMIC },
		{ CODE_OF_USER, "send", NULL, LANGUAGE_UNKNOWN, APP, DYNAMIC },
		{ CODE_OF_RUNTIME, "send", NULL, LANGUAGE_UNKNOWN, APP, STATIC },
		{ CODE_OF_USER, "send", "/home/me/mail.c", LANGUAGE_C, APP, STATIC },
		{ CODE_OF_USER, "sem_analyze", NULL, LANGUAGE_UNKNOWN, APP, STATIC },
		{ CODE_OF_RUNTIME, "read", "/usr/include/x86_64-linux-gnu/bits/unistd.h",
		  LANGUAGE_C, APP, DYNAMIC },
		{ CODE_OF_RUNTIME, NULL, NULL, LANGUAGE_UNKNOWN, "/lib64/libc.so.6", DYNAMIC },
		{ CODE_OF_LIBRARY, "RTMP_Read", NULL, LANGUAGE_UNKNOWN, "/usr/lib64/librtmp.so.1",
		  DYNAMIC },
		{ CODE_OF_USER, "os.Tidy", "/home/me/os/tidy.go", LANGUAGE_GO, APP, STATIC },
		{ CODE_OF_RUNTIME, "os.(*File).Read", NULL, LANGUAGE_GO, APP, STATIC },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct source_frame frame = { .function = cases[i].function,
					      .file = cases[i].source,
					      .language = cases[i].language };

		if (native_owner_of(&frame, cases[i].path,
				    (struct file_traits){ DETAIL_SYMBOLS, cases[i].is_static }) !=
		    cases[i].owner)
			fail_msg("case %zu, %s, has another owner", i,
				 cases[i].function ?: "with no name");
	}
}

static void a_jit_names_its_stubs_its_library_and_the_script(UNUSED void **state)
{
	assert_int_equal(jit_owner_of("Builtin:JSEntry"), CODE_OF_RUNTIME);
	assert_int_equal(jit_owner_of("py::Thread.join:/usr/lib64/python3.12/threading.py"),
			 CODE_OF_LIBRARY);
	assert_int_equal(jit_owner_of("JS:*stall /srv/app.js:1:15"), CODE_OF_USER);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_file_and_the_language_come_before_the_name),
		cmocka_unit_test(a_jit_names_its_stubs_its_library_and_the_script),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
