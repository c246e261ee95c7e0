/*
 * Linked into nsprobe with --wrap. It fails the allocation whose number is in FAIL_ALLOCATION,
 * and on exit writes the number that were made to the file named by COUNT_ALLOCATIONS.
 */
#include <errno.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

static atomic_long made;
static long doomed;

static bool may_allocate(void)
{
	if (++made != doomed)
		return true;
	errno = ENOMEM;
	return false;
}

#define WRAP(type, name, failure, parameters, arguments)                                           \
	type __real_##name parameters;                                                             \
	type __wrap_##name parameters;                                                             \
	type __wrap_##name parameters                                                              \
	{                                                                                          \
		return may_allocate() ? __real_##name arguments : (failure);                       \
	}

// clang-format off
WRAP(void *, malloc, NULL, (size_t size), (size))
WRAP(void *, calloc, NULL, (size_t count, size_t size), (count, size))
WRAP(void *, realloc, NULL, (void *old, size_t size), (old, size))
WRAP(void *, reallocarray, NULL, (void *old, size_t count, size_t size), (old, count, size))
WRAP(char *, strdup, NULL, (const char *text), (text))
WRAP(char *, strndup, NULL, (const char *text, size_t length), (text, length))
WRAP(int, vasprintf, -1, (char **out, const char *format, va_list list), (out, format, list))
// clang-format on

int __wrap_asprintf(char **out, const char *format, ...);

int __wrap_asprintf(char **out, const char *format, ...)
{
	va_list list;

	va_start(list, format);
	int length = __wrap_vasprintf(out, format, list);
	va_end(list);
	return length;
}

__attribute__((constructor)) static void read_order(void)
{
	const char *number = getenv("FAIL_ALLOCATION");

	doomed = number ? strtol(number, NULL, 10) : 0;
}

__attribute__((destructor)) static void report_count(void)
{
	const char *path = getenv("COUNT_ALLOCATIONS");
	FILE *file = path ? fopen(path, "w") : NULL;

	if (file) {
		fprintf(file, "%ld\n", (long)made);
		fclose(file);
	}
}
