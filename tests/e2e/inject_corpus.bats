#!/usr/bin/env bats
# Recordings that others made, from perf 3.2 to 6.16, and recordings that came to harm.

load inject

# In a pipe, `report --stats` stops at compression and tracing data, and `script` at hardware traces.
count_in_stream() {
	{
		count_samples - new_perf < <(cat "$1")
		new_perf script -i "$1" --no-itrace -G -F tid | wc -l
	} 2>/dev/null | sort -n | tail -n 1
}

@test "every public recording, in every style, keeps its samples as the newest perf counts them" {
	[[ -d $CORPUS ]] || skip "there is no $CORPUS"
	files=("$CORPUS"/*.data)
	((${#files[@]} >= 32))
	for file in "${files[@]}"; do
		cp "$file" in.data
		if is_pipe_mode in.data; then
			expected=$(count_in_stream in.data)
		else
			expected=$(count_samples in.data new_perf)
		fi
		for style in "${STYLES[@]}"; do
			"$OFFCPU" inject -q "$style" -i in.data -o out.data
			assert_equal "${file##*/} $style $(count_samples out.data new_perf)" \
				"${file##*/} $style $expected"
		done
	done
}

@test "public recordings keep their ids, and injecting twice is injecting once" {
	[[ -d $CORPUS ]] || skip "there is no $CORPUS"
	for file in "$CORPUS"/*.data; do
		"$OFFCPU" inject -q -b -i "$file" -o once.data
		"$OFFCPU" inject -q -b -i once.data -o twice.data
		cmp once.data twice.data
	done
	for file in "$CORPUS"/{armv7,intel-pt,remmap}*.data; do
		cp "$file" in.data
		"$OFFCPU" inject -q -b -i in.data -o out.data
		assert_equal "$(perf buildid-list -i out.data | sort)" "$(perf buildid-list -i in.data | sort)"
	done
}

@test "what this machine's perf reads of a public pipe, it reads of the file made from it" {
	[[ -d $CORPUS ]] || skip "there is no $CORPUS"
	for name in pipe-features-6.12 pipe-arm64-zstd-6.5; do
		cp "$CORPUS/$name.data" in.data
		"$OFFCPU" inject -q -b -i in.data -o out.data
		perf script -i in.data -G -F tid,time >before
		[ -s before ]
		perf script -i out.data -G -F tid,time | diff before -
	done
}

# survives COMMAND...: a result, or exit 2 with a message, in 5 s of CPU time and 2 GB.
survives() {
	local status=0
	prlimit --as=2000000000 --cpu=5 timeout 60 "$OFFCPU" "$@" >/dev/null 2>message || status=$?
	[[ $status == 0 || ($status == 2 && -s message) ]] ||
		fail "$* ended with $status on damage $seed: $(<message)"
	((status == 0)) || refused=$((refused + 1))
}

@test "300 cut or damaged recordings end in a result or a message" {
	inputs=("$ROOT"/tests/fuzz/seeds/inject/{file,pipe,zstd,stack-dumps,big-endian,benchmark})
	refused=0
	for seed in {1..300}; do
		"$WORKLOADS/damage" "$seed" <"${inputs[seed % ${#inputs[@]}]}" >in.data
		survives inject "${STYLES[seed / 6 % 4]}" --convert-callchain -N -i in.data
		survives report -i in.data
	done
	((refused > 100 && refused < 600))
}
