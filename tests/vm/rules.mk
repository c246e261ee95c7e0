.PHONY: check-guests check-arm64

check-guests: $(BUILD)/nsprobe
	tests/vm/run

check-arm64:
	scripts/setup arm64
	+tests/vm/run-arm64
