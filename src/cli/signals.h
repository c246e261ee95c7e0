/* The signals that end a recording. */
#pragma once

#include "base/error.h"

/*
 * From here on SIGINT, SIGTERM and SIGHUP are only noted. A later one ends the program at once,
 * and leaves the cleaning up to the claim's watcher. Failed writes give errors, not signals.
 */
MUST_CHECK struct error *signals_catch(void);

/* Readable after one of those signals or SIGCHLD, until signals_received() is called. */
int signals_fd(void);

/* The first of them that has come, or 0. */
int signals_received(void);

/* Whether it came from the terminal, which sends it to the command as well. */
bool signals_came_from_terminal(void);
