# `make bench` prints every benchmark's table; `make bench-docs` also writes them into the manual.
# BENCH names some of scripts/bench.

.PHONY: bench bench-docs
bench bench-docs: all workloads static
	@scripts/setup bench
	@scripts/run-benchmarks $(if $(filter bench-docs,$@),--write) $(BENCH)
