#include "record/stream/program_rules.h"

#include <fnmatch.h>
#include <string.h>

#include "base/macros.h"

static const struct program_rule rules[] = {
	{ "cc1 cc1plus cc1obj* f951 gnat1 d21 cc c++ gcc g++ gfortran clang clang++ clang-tidy "
	  "gcc-[0-9]* g++-[0-9]* clang-[0-9]* clang++-[0-9]* *-gcc *-g++ *-cc *-c++ *-gcc-[0-9]* "
	  "*-g++-[0-9]* nvcc javac kotlinc tsc protoc bison flex",
	  OPERAND_SOURCE,
	  .valued = "-o -D -U -I -M[FTQ] -include -imacros -dumpbase* -main-file-name --*[a-z]" },
	{ "as *-linux-gnu-as ld ld.* *-ld collect2 mold", OPERAND_FILE, .naming = "-o" },
	{ "rustc rustdoc clippy-driver", OPERAND_FILE, .naming = "--crate-name" },
	{ "compile asm", OPERAND_FILE, .naming = "-p" }, /* Go's */
	{ "git", OPERAND_SUBCOMMAND, .flags = "--no-pager --bare -P", .valued = "-C -c --git-dir" },
	{ "npm yarn pnpm bun", OPERAND_SUBCOMMAND,
	  .flags = "-[sqry] --silent --quiet --offline --if-present --no-*",
	  .valued = "--prefix --cwd --workspace" },
	{ "deno cargo rustup go pip pip[0-9]* uv poetry conda mamba micromamba "
	  "gem bundle composer dotnet docker podman buildah kubectl helm terraform apt apt-get "
	  "apk dnf yum systemctl bazel meson svn hg gh",
	  OPERAND_SUBCOMMAND, .flags = "-q -qq -y --quiet --silent --yes --offline --locked" },
	{ "make gmake ninja samu just rake mvn gradle gradlew ant npx", OPERAND_TARGET,
	  .flags = "-[sknqB] -j[0-9]* -D?* --no-print-directory --silent --quiet --offline",
	  .valued = "-[CfIoW]" },
	{ "cmake", OPERAND_FILE, .modes = "--build --install -E", .naming = "-P" },
	{ "dpkg dpkg-deb rpm", OPERAND_FILE,
	  .modes = "-[irPbx] --install --unpack --configure --remove --purge --build --extract" },
	{ "sleep usleep", .operand = OPERAND_DURATION },
	{ "python python[0-9]* pypy pypy[0-9]*", OPERAND_SCRIPT,
	  .flags = "-[bBdEiIOPqsSuv] -OO -bb -[WX]?*", .valued = "-W -X", .modes = "-m",
	  .final = "-c* -[!-WX]*c -m?*" },
	{ "node nodejs", OPERAND_SCRIPT,
	  .flags = "--no-* --experimental-* --enable-source-maps --expose-gc",
	  .valued = "-r --require --import --loader", .modes = "--test",
	  .final = "-e -p -pe --eval* --print*" },
	{ "perl perl5* ruby ruby[0-9]* php php[0-9]* lua lua5* luajit Rscript tclsh*",
	  OPERAND_SCRIPT, .flags = "-[wWT] -[IM]?*", .valued = "-I",
	  .final = "-[eEr]* -[!-IM]*[eE]*" },
	{ "sh bash dash ash zsh ksh mksh", OPERAND_SHELL,
	  .flags =
		  "-[eluvx] -[eluvx][eluvx] -[eluvx][eluvx][eluvx] --norc --noprofile --login --posix",
	  .valued = "[-+][oO] -[eux]o -[eux][eux]o -[eux][eux][eux]o",
	  .final = "-s -[!-]*s* -s?*" },
	{ "java", OPERAND_CLASS, .flags = "-[DX]?* -ea -da -server -verbose* -agent* -javaagent:*",
	  .valued = "-cp -classpath --class-path -p --module-path --add-*", .naming = "-jar" },
	{ "timeout", OPERAND_COMMAND,
	  .flags = "-v -[sk]?* --foreground --preserve-status --verbose --*=*",
	  .valued = "-[sk] --signal --kill-after" },
	{ "nice xargs", OPERAND_COMMAND, .flags = "-[rt0-9] -[nP][-0-9]*", .valued = "-[nP]" },
	{ "env time nohup setsid sudo ccache sccache busybox exec command",
	  .operand = OPERAND_COMMAND },
};

const struct program_rule *program_rule_for(const char *program)
{
	static const struct program_rule unknown = { .operand = OPERAND_FILE };

	for (size_t i = 0; i < COUNT_OF(rules); i++)
		if (word_is_in(program, rules[i].programs))
			return &rules[i];
	return &unknown;
}

bool word_is_in(const char *word, const char *patterns)
{
	while (patterns && *patterns) {
		size_t length = strcspn(patterns, " ");

		if (*patterns == *word || *patterns == '*' || *patterns == '[') {
			char pattern[64] = { 0 };

			memcpy(pattern, patterns, MIN(length, sizeof(pattern) - 1));
			if (fnmatch(pattern, word, 0) == 0)
				return true;
		}
		patterns += length + (patterns[length] == ' ');
	}
	return false;
}

bool word_is_common_verb(const char *word)
{
	return word_is_in(word,
			  "add all apply bench build check checkout ci clean clone commit "
			  "compile configure copy create deploy diff down download exec fetch "
			  "format generate init install lint login migrate package publish "
			  "pull push remove restore run serve start status stop sync test "
			  "tests up update upgrade upload verify");
}

bool word_has_source_suffix(const char *word)
{
	const char *dot = strrchr(word, '.');

	return dot && dot > word && dot[-1] != '/' &&
	       word_is_in(dot + 1,
			  "c cc cpp cxx C h hpp m mm cu s S f f90 F90 adb rs go java kt "
			  "scala cs swift zig hs ml py js mjs cjs jsx ts tsx rb pl php lua "
			  "sh bash bats cmake mk proto y l sql tex deb rpm jar whl tar tgz "
			  "gz xz zst zip");
}
