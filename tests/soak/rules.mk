# `make soak` takes SECONDS of random abuse (default 60). SEED repeats a run's choices.
.PHONY: soak
soak: all
	@SOAK_SECONDS=$(or $(SECONDS),60) SOAK_SEED=$(SEED) BATS_TEST_TIMEOUT=$$(($(or $(SECONDS),60) + 300)) \
		scripts/run-tests $(if $(SANITIZE),--sanitize) tests/soak/soak.bats
