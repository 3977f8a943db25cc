#!/usr/bin/env bats
# The GitHub Action and the GitLab template: their own steps, run by a stand-in for each service.

load recording

SERVICE=(python3 "$BATS_TEST_DIRNAME/ci_service.py")

# job github|gitlab BRANCH INPUT=VALUE...: leaves its artifact in last/.
job() {
	local file=$ROOT/action.yml
	[[ $1 == github ]] || file=$ROOT/templates/offcpu-rec.yml
	"${SERVICE[@]}" "$1" "$file" "${@:2}"
}

baselines_kept() {
	find last -path '*baselines/*.data' | wc -l
}

@test "actionlint accepts the example workflow, and its use of the action" {
	# shellcheck source=../../scripts/lib/debian.bash
	source "$ROOT/scripts/lib/debian.bash"
	fetch_actionlint() {
		micromamba create --quiet --yes --prefix "$1/env" -c conda-forge actionlint
	}
	if ! actionlint=$(command -v actionlint); then
		command -v micromamba || skip "Debian has no actionlint: install it, or micromamba"
		actionlint=$(cached actionlint fetch_actionlint)/env/bin/actionlint
	fi
	git init -q .
	mkdir -p .github/workflows
	cp "$ROOT/action.yml" .
	sed 's,OWNER/offcpu-rec@main,./,' "$ROOT/examples/ci/github.yml" >.github/workflows/test.yml
	"$actionlint"
	sed -i 's/budgets:/budget:/' .github/workflows/test.yml
	run -1 "$actionlint"
}

@test "a step is explained, kept and held to its budgets" {
	for service in github gitlab; do
		job $service topic run='sleep 0.3' budgets='nanosleep = 1m'
		assert_contains "$(<summary.md)" 'sleep 0.3'
		grep -q '</html>' last/waits.html
		grep -q abc123 last/steps.csv
		[ "$(xmllint --xpath 'count(//failure)' last/check.xml)" = 0 ]
		PERF_BUILDID_DIR=$PWD/empty "$OFFCPU" report -i last/perf.data -f folded >stacks
		grep -q '^sleep;.*nanosleep' stacks

		run -1 job $service topic run='sleep 0.3' budgets=$'fsync = 1s\nnanosleep = 100ms'
		assert_contains "$output" 'FAIL'
		[ "$(xmllint --xpath 'count(//failure)' last/check.xml)" = 1 ]
	done
}

@test "the main branch's last runs are the baselines, and no other branch's or fork's" {
	for service in github gitlab; do
		rm -rf artifacts
		for kept in 1 2 2; do
			job $service main run='sleep 0.01' baselines=2 max-wall=+1000000%
			assert_equal "$(baselines_kept)" $kept
		done
		run -1 job $service main run='sleep 1; false'
		job $service fork:main run='sleep 1' baselines=0
		run -1 job $service topic run='sleep 1'
		assert_contains "$(<summary.md)" 'sleep 1'
		assert_contains "$output" '2 baselines'
		assert_equal "$(baselines_kept)" 0
		job $service topic run='sleep 1' noise=1m
		job $service main run='sleep 1'
	done
}

@test "a step that fails, times out or is cancelled fails the job, and is still explained" {
	mkfifo never
	run -1 job gitlab topic run='sleep 0.2; exit 3'
	assert_contains "$(<summary.md)" 'sleep 0.2'
	run -1 job github topic run='cat never' timeout=1s
	assert_contains "$(<summary.md)" 'never (cat)'

	env --default-signal "${SERVICE[@]}" github "$ROOT/action.yml" topic \
		run='echo $$ >pid; exec cat never' 3>&- &
	service=$!
	is_hung() {
		[[ -s pid && $(<"/proc/$(<pid)/comm") == cat ]] && is_asleep "$(<pid)"
	}
	wait_until is_hung
	kill "$service"
	wait_for_status "$service" 1
	assert_contains "$(<summary.md)" 'never'
}

@test "a runner that cannot record runs the step and passes" {
	SERVICE=(only_with 'CAP_SETUID CAP_SETGID' "${SERVICE[@]}")
	for service in github gitlab; do
		job $service topic run="touch $service" budgets='. = 0'
		[ -e $service ]
		assert_contains "$(<summary.md)" 'Nothing was recorded'
	done
}
