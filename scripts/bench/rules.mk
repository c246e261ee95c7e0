# `make bench` runs every benchmark, and `make bench B=NAME` one.
B ?= *
BENCHMARKS := $(filter-out %/lib.sh,$(sort $(wildcard scripts/bench/$(B).sh)))

.PHONY: bench
bench: all
	@scripts/setup bench
	@status=0; for benchmark in $(BENCHMARKS); do bash $$benchmark || status=1; done; exit $$status
