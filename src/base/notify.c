#include "base/notify.h"

#include "base/strbuf.h"

void notify(const struct notifier *notifier, enum notice_level level, const char *format, ...)
{
	AUTO_STRBUF struct strbuf text = {};
	va_list arguments;

	if (!notifier || !notifier->emit)
		return;
	va_start(arguments, format);
	strbuf_vprintf(&text, format, arguments);
	va_end(arguments);
	notifier->emit(notifier->context, level,
		       text.failed ? "out of memory: a message was lost" : strbuf_text(&text));
}
