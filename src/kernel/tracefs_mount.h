/* Finds a mount of tracefs, or makes a private one. */
#pragma once

#include "base/error.h"

#define TRACEFS_USUAL_PATH "/sys/kernel/tracing"

/* Gives an O_PATH descriptor of its root, and its path to free, which is NULL for a private one. */
MUST_CHECK struct error *tracefs_reach(int *fd, char **mount_point);
