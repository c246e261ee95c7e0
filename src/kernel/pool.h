/* Buffers that a run borrows instead of making: those that `grant` made, or the top-level one. */
#pragma once

#include "kernel/tracefs.h"

#define POOL_PREFIX "nsprobe_pool_"
#define POOL_LIMIT 128

/* For members' own scripts. Never leased, so never reset under them. */
#define SHELL_INSTANCE "nsprobe_shell"

/* Slots 1 to POOL_LIMIT are the pool's. */
#define TOP_LEVEL_SLOT 0

#define BUFFER_PREFIX_SIZE 80
#define IDLE_BUFFER_KB "4"

/* The controls that a borrower writes. Ends with NULL. */
extern const char *const buffer_controls[];

/* "instances/NAME/", or "" for the top level. */
void pool_prefix(unsigned int slot, char prefix[BUFFER_PREFIX_SIZE]);

/* A new instance's files are their folder's owner's, whoever makes it. */
bool may_make_instances(const struct tracefs *tracefs);

/* The pool's slots run from 1 to this. */
unsigned int pool_size(const struct tracefs *tracefs);

/* How many of them runs hold now. */
unsigned int pool_leases(const struct tracefs *tracefs);

/* These name a buffer by its prefix. */
MUST_CHECK struct error *buffer_read(const struct tracefs *tracefs, const char *prefix,
				     const char *file, struct strbuf *out);
MUST_CHECK struct error *buffer_write(const struct tracefs *tracefs, const char *prefix,
				      const char *file, const char *text);
bool buffer_is_writable(const struct tracefs *tracefs, const char *prefix);

/* Whether it has no events, no PID filter and no tracer. */
MUST_CHECK struct error *buffer_is_idle(const struct tracefs *tracefs, const char *prefix,
					bool *idle);

/* Disables all events and drops the PID filters. */
MUST_CHECK struct error *buffer_disarm(const struct tracefs *tracefs, const char *prefix);

/* Writes those of the options, a line each with "no" before one that is off, that now differ. */
MUST_CHECK struct error *buffer_set_options(const struct tracefs *tracefs, const char *prefix,
					    const char *options);

/* Disarms one of the pool, and drops what it recorded with the memory that held it. */
MUST_CHECK struct error *pool_put_back(const struct tracefs *tracefs, unsigned int slot);

/* The top-level buffer is the site's, so it is left as it was found. */
struct saved_top_level {
	char clock[32], size_kb[32], percent[32], recording[32];
	char options[2048];
};

MUST_CHECK struct error *top_level_save(const struct tracefs *tracefs, struct saved_top_level *out);
MUST_CHECK struct error *top_level_put_back(const struct tracefs *tracefs,
					    const struct saved_top_level *saved);
