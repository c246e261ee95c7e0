#include "kernel/pool.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/text.h"
#include "kernel/host.h"
#include "kernel/locks.h"

const char *const buffer_controls[] = {
	"set_event",  "set_event_pid",	"set_event_notrace_pid", "trace_options", "trace_clock",
	"tracing_on", "buffer_size_kb", "buffer_percent",	 "trace",	  NULL,
};

static const char *in_buffer(char path[TRACEFS_PATH_SIZE], const char *prefix, const char *file)
{
	snprintf(path, TRACEFS_PATH_SIZE, "%s%s", prefix, file);
	return path;
}

void pool_prefix(unsigned int slot, char prefix[BUFFER_PREFIX_SIZE])
{
	prefix[0] = '\0';
	if (slot != TOP_LEVEL_SLOT)
		snprintf(prefix, BUFFER_PREFIX_SIZE, "instances/" POOL_PREFIX "%u/", slot);
}

bool may_make_instances(const struct tracefs *tracefs)
{
	struct stat folder;

	return fstatat(tracefs_fd(tracefs), "instances", &folder, 0) == 0 &&
	       (folder.st_uid == geteuid() ||
		(host_has_capability(CAP_DAC_OVERRIDE) && !host_in_user_namespace()));
}

unsigned int pool_size(const struct tracefs *tracefs)
{
	char prefix[BUFFER_PREFIX_SIZE];
	unsigned int size = 0;

	for (; size < POOL_LIMIT; size++) {
		pool_prefix(size + 1, prefix);
		if (!tracefs_allows(tracefs, prefix, F_OK))
			break;
	}
	return size;
}

unsigned int pool_leases(const struct tracefs *tracefs)
{
	AUTO_CLOSE int fd = -1;
	unsigned int count = 0;

	error_free(tracefs_open_file(tracefs, UPROBE_EVENTS, O_RDONLY, &fd));
	for (unsigned int slot = pool_size(tracefs); slot > 0; slot--)
		count += lock_is_held(fd, LOCK_FIRST_LEASE + slot);
	return count;
}

struct error *buffer_read(const struct tracefs *tracefs, const char *prefix, const char *file,
			  struct strbuf *out)
{
	char path[TRACEFS_PATH_SIZE];

	return tracefs_read(tracefs, in_buffer(path, prefix, file), out);
}

struct error *buffer_write(const struct tracefs *tracefs, const char *prefix, const char *file,
			   const char *text)
{
	char path[TRACEFS_PATH_SIZE];

	return tracefs_write(tracefs, in_buffer(path, prefix, file), text);
}

static struct error *buffer_empty(const struct tracefs *tracefs, const char *prefix,
				  const char *file)
{
	char path[TRACEFS_PATH_SIZE];

	return tracefs_empty(tracefs, in_buffer(path, prefix, file));
}

bool buffer_is_writable(const struct tracefs *tracefs, const char *prefix)
{
	char path[TRACEFS_PATH_SIZE];

	return tracefs_allows(tracefs, in_buffer(path, prefix, "set_event"), W_OK) &&
	       tracefs_allows(tracefs, in_buffer(path, prefix, "trace_clock"), W_OK);
}

struct error *buffer_is_idle(const struct tracefs *tracefs, const char *prefix, bool *idle)
{
	static const char *const files[] = { "set_event", "set_event_pid", "set_event_notrace_pid",
					     "current_tracer" };
	AUTO_STRBUF struct strbuf text = {};

	for (size_t i = 0; i < COUNT_OF(files); i++)
		TRY(error_ignore(buffer_read(tracefs, prefix, files[i], &text), ERROR_NOT_FOUND));
	*idle = text.length == 0 || strcmp(strbuf_text(&text), "nop\n") == 0;
	return NULL;
}

struct error *buffer_disarm(const struct tracefs *tracefs, const char *prefix)
{
	TRY(buffer_empty(tracefs, prefix, "set_event"));
	TRY(buffer_empty(tracefs, prefix, "set_event_pid"));
	return error_ignore(buffer_empty(tracefs, prefix, "set_event_notrace_pid"),
			    ERROR_NOT_FOUND);
}

struct error *buffer_set_options(const struct tracefs *tracefs, const char *prefix,
				 const char *options)
{
	AUTO_STRBUF struct strbuf current = {};

	strbuf_putc(&current, '\n');
	TRY(buffer_read(tracefs, prefix, "trace_options", &current));
	while (*options) {
		char option[64], opposite[80];
		size_t length = strcspn(options, "\n");
		const char *name;

		snprintf(option, sizeof(option), "%.*s", (int)length, options);
		name = text_after(option, "no");
		snprintf(opposite, sizeof(opposite), "\n%s%s\n", name ? "" : "no", name ?: option);
		if (strstr(strbuf_text(&current), opposite))
			TRY(buffer_write(tracefs, prefix, "trace_options", option));
		options += length + (options[length] != '\0');
	}
	return NULL;
}

struct error *pool_put_back(const struct tracefs *tracefs, unsigned int slot)
{
	char prefix[BUFFER_PREFIX_SIZE];

	pool_prefix(slot, prefix);
	TRY(buffer_disarm(tracefs, prefix));
	/* These two keep hooks in the scheduler even with no event enabled. */
	TRY(buffer_set_options(tracefs, prefix, "noevent-fork\nnorecord-tgid"));
	TRY(buffer_empty(tracefs, prefix, "trace"));
	return buffer_write(tracefs, prefix, "buffer_size_kb", IDLE_BUFFER_KB);
}

/* Keeps what follows `marker`, or else the start, up to any of `ends`. */
static struct error *save_setting(const struct tracefs *tracefs, const char *file,
				  const char *marker, const char *ends, char *out, size_t size)
{
	AUTO_STRBUF struct strbuf text = {};
	const char *value;

	TRY(tracefs_read(tracefs, file, &text));
	value = strstr(strbuf_text(&text), marker);
	value = value ? value + strlen(marker) : strbuf_text(&text);
	snprintf(out, size, "%.*s", (int)strcspn(value, ends), value);
	return NULL;
}

struct error *top_level_save(const struct tracefs *tracefs, struct saved_top_level *out)
{
	TRY(save_setting(tracefs, "trace_clock", "[", "]", out->clock, sizeof(out->clock)));
	TRY(save_setting(tracefs, "buffer_size_kb", "expanded: ", ")\n", out->size_kb,
			 sizeof(out->size_kb)));
	TRY(save_setting(tracefs, "buffer_percent", "", "\n", out->percent, sizeof(out->percent)));
	TRY(save_setting(tracefs, "tracing_on", "", "\n", out->recording, sizeof(out->recording)));
	return save_setting(tracefs, "trace_options", "", "", out->options, sizeof(out->options));
}

struct error *top_level_put_back(const struct tracefs *tracefs, const struct saved_top_level *saved)
{
	TRY(buffer_disarm(tracefs, ""));
	TRY(buffer_set_options(tracefs, "", saved->options));
	TRY(tracefs_write(tracefs, "trace_clock", saved->clock));
	TRY(tracefs_write(tracefs, "buffer_percent", saved->percent));
	TRY(tracefs_write(tracefs, "tracing_on", saved->recording));
	/* "X" stands for sizes that differ between CPUs. */
	if (saved->size_kb[0] == 'X')
		return NULL;
	return tracefs_write(tracefs, "buffer_size_kb", saved->size_kb);
}
