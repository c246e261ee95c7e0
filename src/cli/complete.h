/*
 * `nsprobe --complete WORD...` serves the shells' completion scripts: it prints, a line each, what
 * the last word could become. Exit status 3 asks the shell to offer file names instead.
 */
#pragma once

#include "cli/command.h"

MUST_CHECK struct error *complete_verb(const struct verb *const *verbs, const char *typed);

/*
 * `option` is the one whose value is being typed, from `value_start` in the word, or NULL. The
 * groups hold the earlier words.
 */
MUST_CHECK struct error *complete_word(struct command *command, const struct option_group *groups,
				       const struct option_spec *option, size_t value_start);
