/* Lets a program and the library be of different versions. */
#include <inttypes.h>

#include "api/api.h"

#define LARGEST_OPTIONS 4096

const char *nsprobe_version(void)
{
	return NSPROBE_VERSION;
}

struct error *import_options(const void *theirs, void *ours, size_t our_size)
{
	memset(ours, 0, our_size);
	if (!theirs)
		return NULL;

	size_t size = *(const size_t *)theirs;

	if (size < sizeof(size) || size > LARGEST_OPTIONS || size % sizeof(size))
		return error_new(ERROR_USAGE,
				 "an option struct's `size` is %zu; set it with sizeof", size);
	for (size_t i = our_size; i < size; i++) {
		if (((const char *)theirs)[i])
			return error_new(ERROR_UNSUPPORTED,
					 "an option is set that libnsprobe %s does not have",
					 NSPROBE_VERSION);
	}
	memcpy(ours, theirs, size < our_size ? size : our_size);
	return NULL;
}

struct error *check_flags(uint64_t flags, uint64_t known)
{
	if (flags & ~known)
		return error_new(ERROR_UNSUPPORTED, "libnsprobe %s has no flag 0x%" PRIx64,
				 NSPROBE_VERSION, flags & ~known);
	return NULL;
}
