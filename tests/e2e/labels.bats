#!/usr/bin/env bats
# What is kept of command lines.

load recording

labels() {
	query '[.waits[].command | values] | unique[]' "$@"
}

assert_label() {
	grep -qxF -- "$1" <<<"$(labels "${@:2}")" || fail "no label '$1' among: $(labels "${@:2}")"
}

# A program that waits, whatever its arguments.
make_tools() {
	echo 'int usleep(int); int main(void) { return usleep(5000); }' | cc -xc - -o tool
	local name
	for name in git curl mysql docker make python3; do
		cp tool "$name"
	done
}

@test "no secret is in any byte of any output" {
	make_tools
	cat >job.sh <<-'E'
		./mysql -pplanted1 -u planted2 planted3
		./tool --token planted4 --key=planted5 KEY=planted6
		./git -c http.extraheader=planted7 clone https://user:planted8@host/planted9.git
		./curl -H 'Authorization: Bearer planted10' -u user:planted11 'https://host/a.py?t=planted12'
		./docker login -p plantedword
		./make TOKEN=planted13 --secret plantedtarget
		./python3 -c 'print("planted14")' planted15
		env API_KEY=planted16 ./tool
		sh -c 'KEY=planted17 ./tool "planted18; planted19"; :' planted20
		bash -c 'exec -a planted21 ./tool'
		./tool $(seq -f '--token planted%g.c' 1000 4000)
	E
	IN_ENVIRONMENT=planted22 "$OFFCPU" -v --off-cpu-thresh 0 -- \
		env KEY=planted23 sh job.sh --password planted24 >out.summary 2>&1
	assert_label 'git clone'
	assert_label 'docker login'
	assert_label 'sh -c tool'
	local format
	for format in text markdown json folded svg html pprof speedscope trace; do
		"$OFFCPU" report -f "$format" -o "out.$format"
	done
	for format in text json markdown csv; do
		"$OFFCPU" why -f "$format" >"out.why.$format"
	done
	gunzip <out.pprof >out.pprof.plain
	perf script --header -i perf.data >out.perf
	run grep -ao 'planted[0-9a-z]*' perf.data out.*
	assert_equal "$output" ''
}

@test "a process that already runs has a label, and no secret" {
	printf 'touch ready; sleep 600; :\n' >serve.sh
	in_pid_namespace sh -c 'sh serve.sh --token "$0" &
		until grep -qsx sleep /proc/$(cat /proc/$!/task/$!/children | tr -d " ")/comm; do sleep 0.02; done
		"$OFFCPU" -q -a --duration 50ms' planted
	assert_label 'sh serve.sh'
	assert_label 'sleep 600'
	run ! grep -a planted perf.data
}

# shellcheck disable=SC2154 # start_deadlock sets started
@test "a process whose command line cannot be read does not hold up the recorder" {
	start_deadlock
	mkfifo never
	timeout -s KILL "$PATIENCE_SECONDS" unshare --mount sh -c 'mount --bind never /proc/$1/cmdline &&
		exec "$OFFCPU" -q -p $1 --duration 100ms' sh "$started" 5<>never
	assert_equal "$(labels)" ''
	assert_contains "$(query '.waits[].reason')" futex
}

@test "--args all keeps whole lines, and none only the program" {
	make_tools
	"$OFFCPU" -q --args all -- ./git clone 'a b' --depth=1
	assert_label "./git clone 'a b' --depth=1"
	assert_contains "$(perf report --header-only)" './git clone a b --depth=1'

	"$OFFCPU" -q --args none -- ./git fetch-pack
	assert_label git
	run ! grep -a fetch-pack perf.data
	assert_refusal 125 'use label, all or none' "$OFFCPU" --args some -- touch ran
}

@test "the file at the end of a very long line names a compile" {
	make_tools
	cp tool cc1
	# shellcheck disable=SC2046 # many words are meant
	"$OFFCPU" -q -- ./cc1 $(seq -f '-I/usr/include/part%g' 4000) -o out.s src/lvm.c
	assert_label 'cc1 lvm.c'
}

@test "each rotated piece has the labels of the processes that are alive in it" {
	cat >serve.sh <<-'E'
		(sleep 600; :) &
		count() { echo $#; }
		until grep -qsx sleep /proc/[0-9]*/comm; do read -rt 0.02 <>pause; done
		before=$(count perf.data.2*)
		until (($(count perf.data.2*) > before + 4)); do read -rt 0.02 <>pause; done
		exit 0
	E
	mkfifo pause
	in_pid_namespace timeout "$PATIENCE_SECONDS" "$OFFCPU" -q --off-cpu-thresh 0 \
		--switch-output 100ms -- bash serve.sh
	local pieces=(perf.data.2*)
	assert_equal "$(labels "${pieces[-2]}" | paste -sd,)" 'bash serve.sh,sleep 600'
	assert_equal "$(query '[.waits[] | select(.reason == "child").command] | unique[]' "${pieces[-2]}")" \
		'bash serve.sh' 'the label of a subshell'
}
