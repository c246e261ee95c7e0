#include "doctor/steps.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/escape.h"
#include "base/text.h"

#define HEADING "nsprobe-steps 1"

static const char *const kind_names[] = {
	[STEP_MOUNT] = "mount",		[STEP_UNMOUNT] = "umount",
	[STEP_REMOUNT_GID] = "remount", [STEP_MAKE_FOLDER] = "mkdir",
	[STEP_REMOVE_FOLDER] = "rmdir", [STEP_SET_GROUP] = "chgrp",
	[STEP_SET_MODE] = "chmod",	[STEP_WRITE_NUMBER] = "echo",
};

void steps_clear(struct steps *steps)
{
	arena_clear(&steps->arena);
	vector_clear(steps);
}

struct error *steps_add(struct steps *steps, enum step_kind kind, unsigned int number,
			const char *format, ...)
{
	struct setup_step step = { kind, number };
	va_list arguments;

	va_start(arguments, format);
	step.path = arena_vprintf(&steps->arena, format, arguments);
	va_end(arguments);
	TRY_ALLOC(step.path);
	TRY_ALLOC(vector_push(steps, step));
	return NULL;
}

void step_as_shell(const struct setup_step *step, struct strbuf *out)
{
	if (step->kind == STEP_MOUNT)
		strbuf_puts(out, "mount -t tracefs -o nosuid,nodev,noexec tracefs ");
	else if (step->kind == STEP_REMOUNT_GID)
		strbuf_printf(out, "mount -o remount,gid=%u ", step->number);
	else if (step->kind == STEP_MAKE_FOLDER)
		strbuf_printf(out, "mkdir -m %o ", step->number);
	else if (step->kind == STEP_SET_GROUP)
		strbuf_printf(out, "chgrp %u ", step->number);
	else if (step->kind == STEP_SET_MODE)
		strbuf_printf(out, "chmod %o ", step->number);
	else if (step->kind == STEP_WRITE_NUMBER)
		strbuf_printf(out, "echo %u >> ", step->number);
	else
		strbuf_printf(out, "%s ", kind_names[step->kind]);
	escape_shell(out, step->path);
}

/* A remount drops the flags that it is not given. */
static int remount_with_group(const char *path, unsigned int group)
{
	struct statvfs facts;
	char option[32];

	snprintf(option, sizeof(option), "gid=%u", group);
	if (statvfs(path, &facts) < 0)
		return -1;
	return mount(NULL, path, NULL,
		     MS_REMOUNT | (facts.f_flag & (MS_NOSUID | MS_NODEV | MS_NOEXEC)), option);
}

static int write_number(const char *path, unsigned int number)
{
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);

	return fd < 0 ? -1 : dprintf(fd, "%u\n", number);
}

static int call(const struct setup_step *step)
{
	switch (step->kind) {
	case STEP_MOUNT:
		return mount("tracefs", step->path, "tracefs", MS_NOSUID | MS_NODEV | MS_NOEXEC,
			     NULL);
	case STEP_UNMOUNT:
		return umount2(step->path, MNT_DETACH) < 0 && errno != EINVAL ? -1 : 0;
	case STEP_REMOUNT_GID:
		return remount_with_group(step->path, step->number);
	case STEP_MAKE_FOLDER:
		return mkdir(step->path, step->number);
	case STEP_REMOVE_FOLDER:
		return rmdir(step->path) < 0 && errno != ENOENT ? -1 : 0;
	case STEP_SET_GROUP:
		return lchown(step->path, -1, step->number) < 0 && errno != ENOENT ? -1 : 0;
	case STEP_SET_MODE:
		return chmod(step->path, step->number) < 0 && errno != ENOENT ? -1 : 0;
	default:
		return write_number(step->path, step->number);
	}
}

struct error *step_run(const struct setup_step *step)
{
	AUTO_STRBUF struct strbuf command = {};
	int errnum;

	if (call(step) >= 0)
		return NULL;
	errnum = errno;
	step_as_shell(step, &command);
	return error_errno(errnum, "%s", strbuf_text(&command));
}

void steps_encode(const struct steps *steps, struct strbuf *out)
{
	strbuf_puts(out, HEADING "\n");
	VECTOR_FOREACH(step, steps)
		strbuf_printf(out, "%s %u %s\n", kind_names[step->kind], step->number, step->path);
}

static struct error *decode_line(char *line, struct steps *out)
{
	const char *name = strsep(&line, " "), *digits = strsep(&line, " ");
	uint64_t number;

	for (size_t kind = 0; line && *line == '/' && kind < COUNT_OF(kind_names); kind++)
		if (strcmp(name, kind_names[kind]) == 0 && parse_u64(digits, 10, &number) &&
		    number <= UINT_MAX)
			return steps_add(out, kind, number, "%s", line);
	return error_new(ERROR_BAD_DATA, "a step is malformed");
}

struct error *steps_decode(char *text, struct steps *out)
{
	char *line = text_next_line(&text);

	if (!line || strcmp(line, HEADING) != 0)
		return error_new(ERROR_BAD_DATA, "it does not start with '" HEADING "'");
	while ((line = text_next_line(&text)))
		TRY(decode_line(line, out));
	return NULL;
}
