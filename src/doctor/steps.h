/* Changes to the machine as data, so that one list can be printed, carried out or kept. */
#pragma once

#include "base/arena.h"
#include "base/strbuf.h"
#include "base/vector.h"

enum step_kind {
	STEP_MOUNT,
	STEP_UNMOUNT,
	STEP_REMOUNT_GID,
	STEP_MAKE_FOLDER,
	STEP_REMOVE_FOLDER,
	STEP_SET_GROUP,
	STEP_SET_MODE,
	STEP_WRITE_NUMBER,
};

struct setup_step {
	enum step_kind kind;
	unsigned int number; /* a group, a mode, or what is written */
	const char *path;
};

struct steps {
	VECTOR_OF(struct setup_step);
	struct arena arena;
};

void steps_clear(struct steps *steps);
MUST_CHECK PRINTF_LIKE(4, 5) struct error *steps_add(struct steps *steps, enum step_kind kind,
						     unsigned int number, const char *format, ...);

/* Appends a shell command, without a newline. */
void step_as_shell(const struct setup_step *step, struct strbuf *out);

/* A file that has gone needs no change. */
MUST_CHECK struct error *step_run(const struct setup_step *step);

void steps_encode(const struct steps *steps, struct strbuf *out);

/* Appends. The text is cut up in place. */
MUST_CHECK struct error *steps_decode(char *text, struct steps *out);
