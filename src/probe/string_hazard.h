/*
 * The kernel gathers a hit's values in one page, and the target decides how long its strings are.
 * When they do not fit, the kernel warns; before the fix for CVE-2024-50067 it also wrote past the
 * page.
 */
#pragma once

#include "base/error.h"
#include "base/notify.h"
#include "probe/site.h"

#define STRING_HAZARD_FIX "read a fixed number of bytes, as in $arg1:char[64]"

bool site_reads_unbounded_string(const struct site *site);

bool kernel_panics_on_warning(void);

/* Goes by the release, so it can be true of a kernel to which its vendor added the fix. */
bool kernel_may_overrun_strings(void);
bool release_overruns_strings(unsigned long release);

/* For a site that reads such a string: ERROR_UNSAFE for the first hazard, a warning for the second.
 */
MUST_CHECK struct error *string_hazard_check(const struct site *site,
					     const struct notifier *notifier);
