#!/usr/bin/env bats
# Each export is read by a real consumer, and agrees with stock perf.
# shellcheck disable=SC2154 # bats and the helpers set variables

load views

setup_file() {
	shared_setup
	record_as perf.data -- "$WORKLOADS/shop" 12 60
	# shellcheck disable=SC2016 # the command's shell expands these
	record_as on-cpu.data --on-cpu -- bash -c 'for ((i = 0; i < 50000; i++)); do :; done; sleep .1'
}

# pprof_total OPTIONS... FILE: in nanoseconds.
pprof_total() {
	pprof -top -unit=ns -nodefraction=0 "$@" | sed -n 's/.*accounting for \([0-9]*\).*/\1/p'
}

@test "go tool pprof reads the total, the names, the mappings and the build ids" {
	"$OFFCPU" report --title 'A slow shop' -o waits.pb.gz
	assert_contains "$(pprof -comments waits.pb.gz)" 'A slow shop'
	assert_near "$(pprof_total waits.pb.gz)" "$(perf_total)" 0.1 total

	run -0 --separate-stderr pprof -top -cum waits.pb.gz
	assert_equal "$stderr" ''
	assert_contains "$output" 'File: shop'
	assert_contains "$output" "Build ID: $(build_id_of "$WORKLOADS/shop")"
	assert_contains "$output" 'Type: off_cpu'
	assert_contains "$output" upload_snapshot

	pprof -raw waits.pb.gz >raw
	perf buildid-list | grep -E 'libc|kernel' >ids
	assert_equal "$(wc -l <ids)" 2
	while read -r id _; do
		grep -q " $id \[FN\]" raw
	done <ids
}

@test "an address in pprof, less its mapping's start, is an offset in the binary" {
	"$OFFCPU" report -o waits.pb.gz
	pprof -raw waits.pb.gz >raw
	address=$(awk '$3 == "M=1" && $4 == "upload_snapshot" { print $2; exit }' raw)
	start=$(awk -F'[ /]' '/^1: 0x/ { print $2 }' raw)
	offset=$(printf %x $((address - start - 1)))
	assert_equal "$(addr2line -fe "$WORKLOADS/shop" "$offset" | head -n 1)" upload_snapshot
}

@test "pprof's labels select by thread, reason and waker" {
	"$OFFCPU" report -o waits.pb.gz
	assert_equal "$(pprof_total -tagfocus=comm=inventory waits.pb.gz)" \
		"$(query '[.waits[] | select(.comm == "inventory").ns] | add')"
	assert_equal "$(pprof_total -tagfocus=reason=futex waits.pb.gz)" \
		"$(query '[.waits[] | select(.reason == "futex").ns] | add')"
	assert_equal "$(pprof_total -tagfocus=woken_by=inventory waits.pb.gz)" \
		"$(query '[.waits[].woken_by[] | select(.comm == "inventory").ns] | add')"
}

@test "pprof keeps running time apart, and merges files" {
	"$OFFCPU" report -i on-cpu.data -o both.pb.gz
	waiting=$(perf_total on-cpu.data) running=$(perf_total on-cpu.data cpu-clock)
	assert_near "$(pprof_total -sample_index=off_cpu both.pb.gz)" "$waiting" 0.1
	assert_near "$(pprof_total -sample_index=cpu both.pb.gz)" "$running" 0.1
	assert_near "$(pprof_total both.pb.gz both.pb.gz)" $((2 * (waiting + running))) 0.1
}

@test "speedscope's schema accepts the file, and speedscope opens it" {
	"$OFFCPU" report -o waits.speedscope.json
	consume speedscope waits.speedscope.json >seen
	assert_near "$(jq .ns seen)" "$(perf_total)" 0.1 total
	assert_json seen '["worker", "check_stock", "schedule"] - .names == []'
}

@test "Chrome's trace engine finds every wait, and the arrows from their wakers" {
	"$OFFCPU" report -o waits.trace.json
	consume trace waits.trace.json >seen
	assert_near "$(jq .ns seen)" "$(perf_total)" 0.1 total
	assert_json seen 'any(.names[]; . == "sleep in upload_snapshot")'
	assert_json seen 'any(.arrows[];
		.from == "inventory" and .to == "worker" and (.stack | contains("serve_inventory")))'
	assert_equal "$(jq '.arrows | length' seen)" \
		"$(jq '[.traceEvents[] | select(.ph == "s")] | length' waits.trace.json)" arrows
}

@test "a trace has the labels, the phases, and the path as a track without gaps" {
	# shellcheck disable=SC2016 # the command's shell expands this
	record_as job.data -- sh -c '"$0" phase nap; sleep 0.1; true' "$OFFCPU"
	"$OFFCPU" report -i job.data -o job.trace.json
	consume trace job.trace.json >seen
	assert_json seen '["Critical path", "Phases"] - .names == []'
	assert_json job.trace.json 'any(.traceEvents[]; .name == "process_name" and .args.name == "sleep 0.1")'
	assert_json job.trace.json 'any(.traceEvents[]; .cat == "phase" and .name == "nap")'
	assert_near "$(jq '[.traceEvents[] | select(.cat == "path").dur] | add * 1000' job.trace.json)" \
		"$("$OFFCPU" why -i job.data -f json | jq .wall_ns)" 0.001 'the path'
}

@test "a trace of several recordings keeps their threads apart" {
	cp perf.data copy.data
	"$OFFCPU" report -i perf.data -i copy.data -o two.trace.json
	consume trace two.trace.json >seen
	assert_near "$(jq .ns seen)" $((2 * $(perf_total))) 0.1 total
}

@test "the svg is well formed, and Chromium draws its boxes to scale" {
	"$OFFCPU" report -o waits.svg
	xmllint --noout waits.svg
	consume svg waits.svg >seen
	assert_json seen 'all(.boxes[]; .fits)'
	assert_near "$(jq '[.boxes[0, 1].width + 1] | .[1] / .[0]' seen)" \
		"$(query '(.waits | group_by(.comm) | map(map(.ns) | add) | max) / .off_cpu_ns')" 0.1
	assert_json seen 'any(.boxes[].title; startswith("upload_snapshot ("))'
}

@test "every export of nothing is still a valid file" {
	for extension in svg pb.gz speedscope.json trace.json; do
		"$OFFCPU" report --comm nobody -o "empty.$extension"
	done
	xmllint --noout empty.svg
	pprof -raw empty.pb.gz
	assert_json empty.speedscope.json '.profiles[0].samples == []'
	assert_json empty.trace.json 'all(.traceEvents[]; .ph == "M")'
}
