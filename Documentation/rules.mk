MAN_PAGES := $(patsubst Documentation/man/%.scd,$(BUILD)/man/%,$(wildcard Documentation/man/*.scd))

.PHONY: man
man: $(MAN_PAGES)

$(BUILD)/man/%: Documentation/man/%.scd
	@mkdir -p $(@D)
	@scdoc <$< >$@ || { echo "in $<" >&2; exit 1; }
