#include "probe/string_hazard.h"

#include <sys/utsname.h>

#include "kernel/host.h"
#include "kernel/release.h"
#include "probe/fields.h"

bool site_reads_unbounded_string(const struct site *site)
{
	FIELD_FOREACH(field, site) {
		if (field_kernel_type(&field).kind == VALUE_STRING &&
		    field_fetch(&field).base != FETCH_COMM)
			return true;
	}
	return false;
}

bool kernel_panics_on_warning(void)
{
	int setting;

	return host_kernel_setting("panic_on_warn", &setting) && setting;
}

bool release_overruns_strings(unsigned long release)
{
	return release < RELEASE(6, 1, 118) ||
	       (release >= RELEASE(6, 2, 0) && release < RELEASE(6, 6, 59)) ||
	       (release >= RELEASE(6, 7, 0) && release < RELEASE(6, 11, 6));
}

bool kernel_may_overrun_strings(void)
{
	struct utsname kernel;

	return uname(&kernel) < 0 ||
	       release_overruns_strings(release_upstream(kernel.release, kernel.version));
}

struct error *string_hazard_check(const struct site *site, const struct notifier *notifier)
{
	if (kernel_panics_on_warning())
		return error_hint(
			error_new(ERROR_UNSAFE,
				  "%s reads a string, and one of about 4 KB would stop this "
				  "machine: kernel.panic_on_warn is set",
				  site->name),
			STRING_HAZARD_FIX ", or have root clear that setting");
	if (kernel_may_overrun_strings())
		notify(notifier, NOTICE_WARNING,
		       "%s reads a string: unless this kernel has the fix for CVE-2024-50067, a "
		       "hit "
		       "with about 4 KB of strings corrupts its memory; to be "
		       "safe, " STRING_HAZARD_FIX,
		       site->name);
	return NULL;
}
