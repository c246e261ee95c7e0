/* The text of --help, made from the tables of verbs and options. */
#pragma once

#include "base/strbuf.h"
#include "cli/command.h"

/* `verbs` ends in a NULL. */
void help_for_program(struct strbuf *out, const struct verb *const *verbs);
void help_for_verb(struct strbuf *out, const struct verb *verb, const struct option_group *groups);
