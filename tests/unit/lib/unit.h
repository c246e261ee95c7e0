/* cmocka, and checks for the errors that library code returns. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/error.h"

/* cmocka leaves a failed test by longjmp; the analyzer needs to be told that. */
#ifdef __clang_analyzer__
#undef assert_true
#undef assert_non_null
#define assert_true(condition) ((condition) ? (void)0 : abort())
#define assert_non_null(pointer) ((pointer) ? (void)0 : abort())
#endif

#define UNUSED_STATE void **state __attribute__((unused))

#define assert_ok(call)                                                                            \
	do {                                                                                       \
		struct error *unexpected_ = (call);                                                \
		if (unexpected_) {                                                                 \
			fail_msg("%s: %s", #call, unexpected_->message);                           \
			abort();                                                                   \
		}                                                                                  \
	} while (0)

/* The call must fail with that kind, and with `text` in its message or a hint. */
#define assert_error(call, kind, text) check_error((call), (kind), (text), __FILE__, __LINE__)
void check_error(struct error *error, enum error_kind kind, const char *text, const char *file,
		 int line);

/* For property tests: the same seed gives the same numbers everywhere. */
uint64_t random_next(uint64_t *seed);
uint64_t random_below(uint64_t *seed, uint64_t bound);
