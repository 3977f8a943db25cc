#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "record/stream/command_label.h"

/* Words are given with '^' between them where one has spaces, else with spaces. */
static void assert_label_of(const char *comm, const char *line, const char *expected,
			    const char *group)
{
	AUTO_FREE char *text = strdup(line);
	AUTO_ARRAY word_list words = { 0 };
	struct command_label label = { 0 };
	const char *separator = strchr(line, '^') ? "^" : " ";

	for (char *rest = text, *word; (word = strsep(&rest, separator));)
		assert_true(ARRAY_PUSH(words, word));
	command_label_make(&label, words.items, words.count, comm);
	assert_string_equal(buffer_string(&label.text), expected);
	if (group) {
		label.text.size = label.group_size;
		assert_string_equal(buffer_string(&label.text), group);
	}
	buffer_release(&label.text);
}

static void assert_label(const char *line, const char *expected)
{
	assert_label_of(NULL, line, expected, NULL);
}

static void compilers_are_named_by_what_they_compile(UNUSED void **state)
{
	assert_label_of("cc1",
			"/usr/lib/gcc/12/cc1 -quiet -include config.h -MD lvm.d -D KEY=a.c "
			"src/lvm.c -dumpbase other.c -O2 -o /tmp/cc1.s",
			"cc1 lvm.c", "cc1");
	assert_label("x86_64-linux-gnu-g++-12 -o a.o -c ../a.cpp", "x86_64-linux-gnu-g++-12 a.cpp");
	assert_label("as --64 -o /tmp/ccAb12Xy.o /tmp/ccQw34Zz.s", "as");
	assert_label("ld -plugin x.so -o out/lua a.o", "ld lua");
	assert_label_of(NULL, "rustc --crate-name serde --edition=2021 src/lib.rs", "rustc serde",
			"rustc");
	assert_label("/t/debug/build/ring-0123456789abcdef/build-script-build",
		     "build-script-build ring");
	assert_label("/t/debug/deps/shop-0123456789abcdef --quiet", "shop");
}

static void tools_are_named_by_their_subcommand(UNUSED void **state)
{
	assert_label_of(NULL, "git -C /src -c a.b=c clone https://host/x", "git clone",
			"git clone");
	assert_label("git --no-pager rev-parse HEAD", "git rev-parse");
	assert_label("npm run build:prod -- --watch", "npm run build:prod");
	assert_label("npm --prefix web run -s lint", "npm run lint");
	assert_label("cargo +nightly --offline test", "cargo test");
	assert_label("make -j2 CC=clang docs", "make docs");
	assert_label("make -j 2 check", "make check");
	assert_label("cmake -E sleep 1", "cmake -E sleep");
	assert_label("dpkg -i /tmp/a_1.deb", "dpkg -i a_1.deb");
	assert_label_of(NULL, "sleep 30", "sleep 30", "sleep");
	assert_label("timeout 4 env A=b pytest tests/test_a.py", "timeout 4 pytest test_a.py");
	assert_label("timeout -s KILL --kill-after=5 3 pytest -q", "timeout 3 pytest");
	assert_label("nice -n 5 xargs -0 -P2 cc a.c", "nice xargs cc a.c");
	assert_label("xargs -I word cc a.c", "xargs");
	assert_label("mvn -q -Dkey=word verify", "mvn verify");
}

static void interpreters_are_named_by_their_script(UNUSED void **state)
{
	assert_label("python -u -X dev -m pytest -x", "python -m pytest");
	assert_label("python3 -m pip install x", "python3 -m pip install");
	assert_label_of(NULL, "python3.11 tools/gen.py 7", "python3.11 gen.py",
			"python3.11 gen.py");
	assert_label("node /usr/bin/npm run build", "npm run build");
	assert_label("node /usr/lib/npm/bin/npm-cli.js ci", "npm ci");
	assert_label("node --test a.test.js", "node --test a.test.js");
	assert_label("/bin/sh ./configure --prefix=/usr", "configure");
	assert_label("bash --noprofile -eo pipefail /tmp/step.sh", "bash step.sh");
	assert_label("java -Xmx1g -cp a.jar:b.jar -Dk=v com.shop.Main x", "java com.shop.Main");
	assert_label("java -jar lib/app.jar x", "java app.jar");
}

static void a_shell_line_is_named_by_its_first_commands(UNUSED void **state)
{
	assert_label_of(NULL, "sh^-c^cd 'my dir' && CC=x gcc -c \"a.c\" 2>&1 >log", "sh -c gcc a.c",
			"sh -c gcc");
	assert_label("bash^-ec^sleep 1; (sleep 2) | cat", "bash -c sleep 1; sleep 2 ...");
	assert_label("sh^-c^for i in 1 2; do sleep 0.5; done", "sh -c sleep 0.5");
	assert_label("sh^-c^--^node scripts/slow.js", "sh -c node slow.js");
}

static void secrets_are_dropped(UNUSED void **state)
{
	static const char *const cases[][2] = {
		{ "mysql -psecret db", "mysql" },
		{ "tool --token secret", "tool" },
		{ "tool --token secret.py", "tool" },
		{ "tool --token=secret.py", "tool" },
		{ "tool secret", "tool" },
		{ "tool KEY=secret.c", "tool" },
		{ "curl https://user:secret@host/secret.tar", "curl" },
		{ "curl^-H^Authorization: Bearer secret", "curl" },
		{ "git --token secret push", "git push" },
		{ "git --odd log secret", "git" },
		{ "git config secret", "git config" },
		{ "docker login -p secret", "docker login" },
		{ "docker run secret", "docker run" },
		{ "npm run --otp secret", "npm run" },
		{ "make TOKEN=secret", "make" },
		{ "make --token secret", "make" },
		{ "gcc -D secret.c -DKEY=secret --token secret.c", "gcc" },
		{ "env KEY=secret -u secret", "env" },
		{ "sleep secret", "sleep" },
		{ "python -c secret secret", "python" },
		{ "python -uc secret", "python" },
		{ "python -cpass secret", "python" },
		{ "python - secret", "python" },
		{ "python app.py secret", "python app.py" },
		{ "perl -ne secret secret", "perl" },
		{ "node --eval=1 secret", "node" },
		{ "node --token secret app.js", "node" },
		{ "sh -s -e secret", "sh" },
		{ "java --token secret Main", "java" },
		{ "sh^-c^true^secret", "sh -c" },
		{ "sh^-c^A=secret B='x; secret' tool \"y; secret\" z\\;secret", "sh -c tool" },
		{ "sh^-c^cat <<E\nsecret\nE", "sh -c cat" },
		{ "sh^-c^tool # a; secret", "sh -c tool" },
		{ "sh^-c^A=(x\nsecret)", "sh -c" },
		{ "sh^-c^A=${B:-x secret} tool", "sh -c" },
		{ "sh^-c^tool $'\\'; secret '", "sh -c tool" },
		{ "sh^-c^tool \"$(a \"; secret \")\"", "sh -c tool" },
		{ "sh^-c^tool \\\n secret &>secret >| secret", "sh -c tool" },
		{ "sh^-c^case $1 in a|secret) x;; esac", "sh -c" },
		{ "sh^-c^[[ a && secret ]]", "sh -c" },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_label(cases[i][0], cases[i][1]);
}

static void a_first_word_that_is_not_the_program_is_dropped(UNUSED void **state)
{
	assert_label_of("sleep", "secret 5", "sleep", "sleep");
	assert_label_of("postgres", "postgres: user secret", "postgres", NULL);
	assert_label_of("a-very-long-pro", "/bin/a-very-long-program", "a-very-long-program", NULL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(compilers_are_named_by_what_they_compile),
		cmocka_unit_test(tools_are_named_by_their_subcommand),
		cmocka_unit_test(interpreters_are_named_by_their_script),
		cmocka_unit_test(a_shell_line_is_named_by_its_first_commands),
		cmocka_unit_test(secrets_are_dropped),
		cmocka_unit_test(a_first_word_that_is_not_the_program_is_dropped),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
