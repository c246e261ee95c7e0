/* tracefs, behind one directory descriptor. Paths are relative to its root. */
#pragma once

#include "base/arena.h"
#include "base/notify.h"
#include "base/strbuf.h"
#include "base/vector.h"

#define UPROBE_EVENTS "uprobe_events"

/* Room for any path that we make: an instance, a group, an event and a file. */
#define TRACEFS_PATH_SIZE 512

struct tracefs;

/*
 * Uses a mount that is there, or else makes one that is attached to no namespace. Errors from here
 * on name their cause and its fix.
 */
MUST_CHECK struct error *tracefs_open(const struct notifier *notifier, struct tracefs **out);
void tracefs_close(struct tracefs *tracefs);
DEFINE_AUTO(struct tracefs *, tracefs_close)

int tracefs_fd(const struct tracefs *tracefs);
const struct notifier *tracefs_notifier(const struct tracefs *tracefs);

/* Where it is mounted, or NULL for a mount of our own. */
const char *tracefs_mount_point(const struct tracefs *tracefs);

/* The same for messages, with the usual place standing in for NULL. */
const char *tracefs_shown_path(const struct tracefs *tracefs);

/* Whether the caller has that access (R_OK, W_OK, or F_OK) to a file. */
bool tracefs_allows(const struct tracefs *tracefs, const char *path, int access);

MUST_CHECK struct error *tracefs_open_file(const struct tracefs *tracefs, const char *path,
					   int flags, int *fd);

/* Appends the file's text to `out`: "events/header_page", "saved_cmdlines". */
MUST_CHECK struct error *tracefs_read(const struct tracefs *tracefs, const char *path,
				      struct strbuf *out);

/* Never truncates. */
MUST_CHECK struct error *tracefs_write(const struct tracefs *tracefs, const char *path,
				       const char *text);

/* Empties a control that holds a list, such as an instance's set_event. */
MUST_CHECK struct error *tracefs_empty(const struct tracefs *tracefs, const char *path);

/* Appends the names of a folder's subfolders that start with the prefix. They live in `arena`. */
MUST_CHECK struct error *tracefs_list(const struct tracefs *tracefs, const char *path,
				      const char *prefix, struct arena *arena,
				      struct string_vector *names);

/* Whether the kernel has that event, of any kind. A NULL name asks about the group. */
bool tracefs_has_event(const struct tracefs *tracefs, const char *group, const char *name);

/* A descriptor of uprobe_events for locks that last until tracefs_close. */
MUST_CHECK struct error *tracefs_lasting_locks(struct tracefs *tracefs, int *fd);

/* Appends the text of an event's format file to `format`, and gives the event's ID. */
MUST_CHECK struct error *tracefs_event_format(const struct tracefs *tracefs, const char *group,
					      const char *name, struct strbuf *format,
					      unsigned int *id);

/* A new event's files are readable only by root and by the group of their folder. */
MUST_CHECK struct error *tracefs_check_new_files_readable(const struct tracefs *tracefs);

/* The error for a failed call on a file: "cannot ACTION PATH", with the cause and the fix. */
RETURNS_ERROR struct error *tracefs_error(const struct tracefs *tracefs, int errnum,
					  const char *action, const char *path);
