/* How library code tells the user something without printing. */
#pragma once

#include "base/cleanup.h"

enum notice_level {
	NOTICE_WARNING, /* the answer is partial, or not quite what was asked */
	NOTICE_INFO,
	NOTICE_DETAIL,	 /* shown with -v */
	NOTICE_PROGRESS, /* replaces the previous progress line; terminals only */
};

struct notifier {
	void (*emit)(void *context, enum notice_level level, const char *text);
	void *context;
};

/* One line, which may hold untrusted text. A NULL notifier drops it. */
PRINTF_LIKE(3, 4)
void notify(const struct notifier *notifier, enum notice_level level, const char *format, ...);
