# Reads one job's output and prints "PASSED FAILED SKIPPED". `status` is the job's exit status.
# A job that speaks TAP counts each test, and each that it planned but never reached. Any other job
# is one test. A job that fails without naming a failed test still counts as a failure.
/^1\.\.[0-9]+/ { planned += substr($1, 4); tap = 1 }
/^(not )?ok [0-9]+.* # (skip|SKIP)/ { skipped++; next }
/^ok [0-9]+/ { passed++ }
/^not ok [0-9]+/ { failed++ }
END {
	if (planned > passed + failed + skipped)
		failed = planned - passed - skipped
	if (!failed && (status != 0 || (tap && !planned)))
		failed = 1
	if (!tap && !failed && !passed)
		passed = 1
	print passed + 0, failed + 0, skipped + 0
}
