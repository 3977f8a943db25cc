#!/usr/bin/env bats
# Names from a traced program stay text in every format.

load views

THREADS=('</script><b>' '<!--<script>' $'a;b\nc 1\t"\\' $'\e[2J\a\xff\xc2\x9b' '| `x` [a](b) &')
SYMBOL=$'<img src onerror>]]>;"\'\n\e]0;x\a\xfe|*z*'
# As every format must show them.
SHOWN_THREADS='["</script><b>", "<!--<script>", "a;b\\x0ac 1\\x09\"\\",
	"\\x1b[2J\\x07\\xff\\xc2\\x9b", "| `x` [a](b) &"]'
SHOWN_SYMBOL='<img src onerror>]]>;"'\''\x0a\x1b]0;x\x07\xfe|*z*'

setup_file() {
	shared_setup
	objcopy --strip-debug --redefine-sym "named_sleep=$SYMBOL" "$WORKLOADS/named" $'<b>\e'
	record_as perf.data -- ./$'<b>\e' "${THREADS[@]}"
	record_as plain.data -- "$WORKLOADS/sleeps" 1 1000
}

# assert_names FILE FILTER: the filter gives an array with every name in it.
assert_names() {
	assert_json "$1" "\$threads + [\$symbol] - ($2) == []" \
		--argjson threads "$SHOWN_THREADS" --arg symbol "$SHOWN_SYMBOL"
}

# Prints the text of a Markdown file as GitHub's renderer sees it; fails if any name became markup.
rendered() {
	{ echo '<all>' && cmark-gfm --unsafe -e table -e autolink -e strikethrough "$1" && echo '</all>'; } >rendered.xml
	assert_equal "$(xmllint --xpath 'count(//a | //b | //code | //em | //img | //script | //comment())' rendered.xml)" 0
	xmllint --xpath 'string(/)' rendered.xml
}

@test "no format lets a control character or a stray byte through" {
	{
		for format in text json folded markdown html svg speedscope trace; do
			"$OFFCPU" report -f $format --top 99 --title "$SYMBOL"
		done
		for format in text json markdown html; do
			"$OFFCPU" diff plain.data perf.data -f $format --top 99 --title "$SYMBOL"
		done
		for format in text json markdown junit; do
			"$OFFCPU" check --max 'img=0' --max $'\e=1s' --baseline plain.data -f $format || (($? == 1))
		done
		"$OFFCPU" why
		"$OFFCPU" why -f json
	} >all 2>&1
	iconv -f UTF-8 -t UTF-8 all >/dev/null
	run -1 env LC_ALL=C grep -aP '[\x00-\x1f\x7f]|\xc2[\x80-\x9f]' all
}

@test "json, diff and check carry names whole" {
	"$OFFCPU" report -o report.json
	assert_names report.json '[.waits[] | .comm, .site]'
	"$OFFCPU" diff plain.data perf.data -o diff.json
	assert_names diff.json '[.changes[] | .comm, .site]'
	run -1 "$OFFCPU" check --max 'img=0' -o check.json
	assert_equal "$(jq -r '.checks[0].wait.site' check.json)" "$SHOWN_SYMBOL"
	run -1 "$OFFCPU" check --max 'img=0' -o check.xml
	assert_contains "$(xmllint --xpath 'string(//failure)' check.xml)" "$SHOWN_SYMBOL"
}

@test "a name adds no frame and no line to folded" {
	"$OFFCPU" report -f folded >stacks
	assert_equal "$(grep -cvE ' [0-9]+$' stacks)" 0
	assert_equal "$(awk -F';' '/img/ && /do_nanosleep/ { print NF }' stacks | sort -n | tail -n 1)" \
		"$(query '[at("do_nanosleep_[k]").stack | length + 1] | max')"
}

@test "names stay text in rendered Markdown" {
	"$OFFCPU" report --top 99 -o report.md
	"$OFFCPU" diff plain.data perf.data --top 99 -o diff.md
	run -1 "$OFFCPU" check --max 'img=0' --baseline plain.data -o check.md
	for file in report.md diff.md check.md; do
		run -0 rendered $file
		assert_contains "$output" "$SHOWN_SYMBOL"
		[[ $file == check.md ]] || assert_contains "$output" "${THREADS[4]}"
	done
}

@test "names stay text in pprof, speedscope, the trace and the svg" {
	for extension in svg pb.gz speedscope.json trace.json; do
		"$OFFCPU" report -o "names.$extension"
	done
	pprof -raw names.pb.gz >raw
	grep -qF "$SHOWN_SYMBOL" raw
	grep -qF "comm:[${THREADS[0]}]" raw
	assert_names names.speedscope.json '[.shared.frames[].name]'
	consume trace names.trace.json >seen
	assert_names seen '.names | map(ltrimstr("sleep in "))'
	consume svg names.svg >seen
	assert_json seen '.tags == ["g", "rect", "svg", "text", "title"]'
	assert_names seen '[.boxes[].title | sub(" \\([^(]*$"; "")]'
}

@test "names stay text in the page" {
	"$OFFCPU" report -o report.html
	"$OFFCPU" diff plain.data perf.data -o diff.html
	for page in report.html diff.html; do
		consume html $page >seen
		assert_json seen '.scripts == 2'
		assert_contains "$(jq -r .text seen)" "$SHOWN_SYMBOL"
		assert_contains "$(jq -r .text seen)" "${THREADS[0]}"
	done
}

@test "labels, objects, tests and phases stay text too" {
	local odd=$'<img src>;"\'|*z*\e\xfe' shown='<img src>;"'\''|*z*\x1b\xfe'
	cat >"label$odd.py" <<-'END'
		import fcntl, os, sys, threading, time, unittest
		def wait(_):
		    with open("object" + sys.argv[1], "w") as held, open(held.name) as wanted:
		        fcntl.flock(held, fcntl.LOCK_EX)
		        def release():
		            with open("/proc/locks") as locks:
		                while f"WRITE {os.getpid()} " not in locks.read().partition("->")[2]:
		                    time.sleep(.01)
		                    locks.seek(0)
		            time.sleep(.3)
		            held.close()
		        threading.Thread(target=release).start()
		        fcntl.flock(wanted, fcntl.LOCK_EX)
		name = "test_" + sys.argv[1][:-1]
		wait.__code__ = wait.__code__.replace(co_name=name, co_qualname=name)
		type("Case", (unittest.TestCase,), {"runTest": wait})().run()
	END
	# shellcheck disable=SC2016 # the inner shell expands these
	record_as odd.data -- sh -c '"$0" phase "phase$1"; python3 "label$1.py" "$1"' "$OFFCPU" "$odd"
	for extension in txt md json folded svg speedscope.json trace.json html pb.gz; do
		"$OFFCPU" report -i odd.data --top 99 -o "odd.$extension"
	done
	cat odd.{txt,md,json,folded,svg,speedscope.json,trace.json,html} >all
	iconv -f UTF-8 -t UTF-8 all >/dev/null
	run -1 env LC_ALL=C grep -aP '[\x00-\x1f\x7f]' all
	assert_equal "$(grep -cvE ' [0-9]+$' odd.folded)" 0
	consume svg odd.svg >seen
	assert_json seen '.tags == ["g", "rect", "svg", "text", "title"]'
	assert_contains "$(rendered odd.md)" "label$shown"

	consume html odd.html >seen
	assert_json seen '.scripts == 2'
	for text in "$(jq -r .text seen)" "$(jq -r '.. | strings' odd.json)" \
		"$(jq -r '.. | strings' odd.trace.json)" "$(pprof -raw odd.pb.gz)"; do
		for name in label object phase; do assert_contains "$text" "$name$shown"; done
		assert_contains "$text" "test_${shown%\\xfe}"
	done
}
