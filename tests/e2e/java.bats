#!/usr/bin/env bats
# Java's methods, lines and threads, with no flags. scripts/runtime-versions runs this on other JDKs.
# shellcheck disable=SC2154,SC2016 # the helpers set variables, and Java's names have dollars

load recording

BIN=${JDK:+$JDK/bin/}
SOURCE=$ROOT/tests/workloads/Shop.java
JAVA=("${BIN}java" -cp "$BATS_FILE_TMPDIR")

setup_file() {
	"${BIN}javac" -d "$BATS_FILE_TMPDIR" "$SOURCE"
}

line() {
	grep -n "// $1\$" "$SOURCE" | cut -d: -f1
}

# ask FILTER: jq over the waits. `own` is a wait's frames in Shop, as "main:70;once:38".
ask() {
	"$OFFCPU" report -q -f json | jq -r '
		def own: [.script_frames[]? | select(.file == "Shop.java") | "\(.function[5:]):\(.line)"] | join(";");
		def within(frame): select(.state == "sleep" and .comm != "Common-Cleaner" and any(.stack[]; test(frame)));
		.waits | '"$1"
}

# assert_named FRAME PATTERN: of the time asleep in the VM's function, 95% has these frames of Shop's.
assert_named() {
	assert_between "$(ask "map(within(\"$1\")) | 100 * (map(select(own | test(\"$2\")).ns) | add // 0) / (map(.ns) | add)")" \
		95 100 "among $(ask "map(within(\"$1\") | [own, .ns]) | tostring"), the share at /$2/"
}

@test "short run: the only wait is named, though the process ends with it" {
	record -- "${JAVA[@]}" Shop once 700
	assert_named JVM_Sleep "^main:[0-9]+;once:$(line once);audit:$(line audit)\$"
	assert_equal "$(ask '.[] | within("JVM_Sleep") | "\(.comm) \(.site) \(.source)"')" \
		"main Shop.audit Shop.java:$(line audit)"
	assert_equal "$(ask '.[] | within("JVM_Sleep") | .stack | index("JavaMain") < index("Shop.main"), index("[cut]"), index("[unknown]")' | xargs)" \
		'true null null'
}

@test "hot loop: compiled and inlined methods have their lines" {
	record -- "${JAVA[@]}" -Xbatch -XX:+UnlockDiagnosticVMOptions -XX:+PrintInlining Shop hot 200
	grep -Eq 'Shop::pause .* inline' truth
	assert_named Unsafe_Park "^main:[0-9]+;hot:$(line hot);serve:$(line serve);pause:$(line pause)\$"
}

@test "thread pool: why names the method that sleeps with the monitor, once" {
	record -- "${JAVA[@]}" Shop pool 100
	assert_named 'JVM_Sleep' "book:$(line book);audit:$(line audit)\$"
	# As jstack says too, the interpreter has stepped to the next line by then.
	assert_named 'monitorenter' "book:($(line lock)|$(line book))\$"
	"$OFFCPU" why -f json >why.json
	assert_equal "$(jq -r '[.path[] | select(.site == "Shop.audit")] | map(.source) | join(" ")' why.json)" \
		"Shop.java:$(line audit)"
	assert_contains "$(jq -r .sentence why.json)" Shop.audit
}

@test "thread names: they are whole, in a container too, and stock perf reads them" {
	record -- unshare -fp --mount-proc "${JAVA[@]}" Shop pool 100
	assert_named 'JVM_Sleep' "audit:$(line audit)\$"
	assert_equal "$(perf script -F comm | grep -o 'bookkeeping-worker-[0-9]*' | sort -u | xargs)" \
		"$(echo bookkeeping-worker-{1..4})"
}

@test "JUnit: two tests that share a slow helper are two steps" {
	local jars=/usr/share/java/junit4.jar:/usr/share/java/hamcrest.jar
	"${BIN}javac" -cp "$jars" -d . "$ROOT/tests/workloads/CartTest.java"
	record -- "${BIN}java" -cp "$jars:." org.junit.runner.JUnitCore CartTest
	assert_equal "$("$OFFCPU" why -f json | jq -r '[.path[] | select(.site == "CartTest.settle").test] | sort | join(" ")')" \
		'CartTest.empty CartTest.total'
}

# reloaded_frames MICROSECONDS [JVM_OPTION]: prints each loaded class's frame with its caller, once.
reloaded_frames() {
	record -- "${JAVA[@]}" -XX:+UseSerialGC "${@:2}" Reload "$BATS_FILE_TMPDIR" "$1"
	"$OFFCPU" report -q -f folded | grep -Eo 'Reload.(left|rite);Reload\$[A-Za-z]+\.run' | sort -u | xargs
}

@test "reused memory: a method never gets the name of one that took its place" {
	"${BIN}javac" -d "$BATS_FILE_TMPDIR" "$ROOT/tests/workloads/Reload.java"
	assert_equal "$(reloaded_frames 40000)" 'Reload.left;Reload$Left.run Reload.rite;Reload$Rite.run'
	frames=$(reloaded_frames 1500)
	refute_contains "$frames" 'left;Reload$Rite'
	refute_contains "$frames" 'rite;Reload$Left'
}

@test "without the JVM's counters, only methods that are never unloaded are named" {
	"${BIN}javac" -d "$BATS_FILE_TMPDIR" "$ROOT/tests/workloads/Reload.java"
	assert_equal "$(reloaded_frames 1500 -XX:-UsePerfData)" ''
	assert_contains "$("$OFFCPU" report -q -f folded)" 'Reload.left;[maybe unloaded]'
}

# Prints a line for each of Shop's threads: its name, and its frames from the leaf on.
jstack_frames() {
	"${BIN}jstack" "$1" | awk '
		/^"/ { split($0, quoted, "\""); name = quoted[2] }
		/^\tat / { sub(/^\tat /, ""); sub(/\$\$Lambda.*\./, "$$Lambda.")
			line = match($0, /:[0-9]+\)$/) ? substr($0, RSTART, RLENGTH - 1) : ""
			sub(/\(.*/, ""); sub(/\/[^.]*\.\//, "."); gsub(/\/(0x)?[0-9a-f]+/, "")
			frames[name] = frames[name] " " $0 line }
		END { for (name in frames) if (frames[name] ~ /Shop/) print name frames[name] }' | sort
}

all_are_held() {
	jstack_frames "$1" >theirs
	[[ $(grep -c 'Shop.book:' theirs) == 4 && $(grep -c 'Shop.audit:' theirs) == 1 ]] &&
		[[ $(grep -c 'Unsafe.park ' theirs) == 2 ]] && is_asleep "$1"
}

@test "jstack: held waits agree with it, frame for frame" {
	background "${JAVA[@]}" -Xbatch Shop held 100000000
	wait_until test -s started
	wait_until all_are_held "$started"
	"$OFFCPU" -q -p "$started" --duration 300ms
	"$OFFCPU" report -q -f json | jq -r '.waits[] | select(any(.script_frames[]?; .file == "Shop.java"))
		| [.comm, (.script_frames | reverse[] | .function + if .line > 0 then ":\(.line)" else "" end)]
		| join(" ")' | sort -u | diff theirs -
}

@test "an unknown version gets one line, and keeps its native frames" {
	gcc -D_GNU_SOURCE -rdynamic -o libjvm.so "$ROOT/tests/workloads/fake_jvm.c"
	record -- sh -c './libjvm.so 300000; ./libjvm.so 300000'
	assert_equal "$(grep -c 'methods of Java 99 are not named' messages)" 1
	assert_equal "$(ask '[.[] | within("usleep") | .stack | index("main") != null] | unique[]')" true
}

@test "a JVM whose memory hangs does not hold up the recording" {
	gcc -D_GNU_SOURCE -rdynamic -o libjvm.so "$ROOT/tests/workloads/fake_jvm.c"
	mkdir root mount && echo one >root/first && echo two >root/tables
	mksquashfs root image -quiet -no-progress
	# The server stays stopped until the recording is whole. Its first close teaches it not to ask.
	# shellcheck disable=SC2016 # for that shell
	unshare -m bash -ec 'squashfuse -f image mount & server=$!
		trap "kill -CONT $server; kill $server; wait" EXIT
		until cat mount/first >/dev/null 2>&1; do sleep 0.02; done
		exec 5<mount/tables
		kill -STOP $server
		timeout -s KILL 60 "$0" -q -- ./libjvm.so 300000 5' "$OFFCPU"
	assert_between "$(ask '[.[] | within("usleep").ns] | add')" $((290 * MS)) $((60000 * MS)) 'the sleep'
}
