#include "kernel/release.h"

#include <stdlib.h>
#include <string.h>

#include "base/cleanup.h"

#define DEBIAN_MARK " Debian "

unsigned long release_number(const char *text)
{
	unsigned long parts[3] = {};
	char *end;

	for (size_t i = 0; i < COUNT_OF(parts); i++, text = end + 1) {
		parts[i] = strtoul(text, &end, 10);
		if (*end != '.')
			break;
	}
	return RELEASE(parts[0], parts[1], parts[2]);
}

unsigned long release_upstream(const char *release, const char *version)
{
	const char *debian = strstr(version, DEBIAN_MARK);

	return release_number(debian ? debian + strlen(DEBIAN_MARK) : release);
}
