#include "cli/console.h"

#include <sys/ioctl.h>

#include "base/escape.h"
#include "base/io.h"
#include "cli/command.h"

#define PREFIX "nsprobe: "
#define ERASE_LINE "\r\033[K"

static bool progress_is_showing;

bool console_is_decorated(int fd)
{
	const char *no_colour = getenv("NO_COLOR"), *terminal = getenv("TERM");

	return isatty(fd) && !(no_colour && *no_colour) &&
	       !(terminal && strcmp(terminal, "dumb") == 0);
}

/* If stderr cannot be written there is nowhere to say so. */
static void write_stderr(const char *text)
{
	error_free(write_all(STDERR_FILENO, "stderr", text, strlen(text)));
}

void console_end_progress(void)
{
	if (progress_is_showing)
		write_stderr(ERASE_LINE);
	progress_is_showing = false;
}

/* One write for each line, so that a reader never sees half of one. */
static void write_line(const char *prefix, const char *text)
{
	AUTO_STRBUF struct strbuf line = {};

	console_end_progress();
	strbuf_puts(&line, prefix);
	escape_terminal(&line, text, strlen(text));
	strbuf_putc(&line, '\n');
	write_stderr(line.failed ? PREFIX "out of memory\n" : strbuf_text(&line));
}

static void show_progress(const char *text)
{
	AUTO_STRBUF struct strbuf line = {};
	struct winsize window;

	if (!console_is_decorated(STDERR_FILENO))
		return;
	strbuf_puts(&line, ERASE_LINE PREFIX);
	escape_terminal(&line, text, strlen(text));
	/* A line that wraps could not be erased. */
	if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col &&
	    line.length >= strlen(ERASE_LINE) + window.ws_col)
		line.length = strlen(ERASE_LINE) + window.ws_col - 1;
	write_stderr(strbuf_text(&line));
	progress_is_showing = true;
}

void console_message(const char *format, ...)
{
	AUTO_STRBUF struct strbuf text = {};
	va_list arguments;

	va_start(arguments, format);
	strbuf_vprintf(&text, format, arguments);
	va_end(arguments);
	write_line(PREFIX, text.failed ? "out of memory" : strbuf_text(&text));
}

void console_error(const struct error *error)
{
	write_line(PREFIX, error->message);
	for (size_t i = 0; i < error->hint_count; i++)
		write_line("  ", error->hints[i]);
}

void console_notice(void *command, enum notice_level level, const char *text)
{
	const struct command *settings = command;

	if (level == NOTICE_WARNING)
		write_line(PREFIX "warning: ", text);
	else if (settings->quiet)
		return;
	else if (level == NOTICE_PROGRESS)
		show_progress(text);
	else if (level == NOTICE_INFO || settings->verbose)
		write_line(PREFIX, text);
}

struct error *console_flush(struct strbuf *results)
{
	size_t length = results->length;

	TRY(strbuf_check(results));
	console_end_progress();
	results->length = 0;
	return write_all(STDOUT_FILENO, "standard output", results->data, length);
}
