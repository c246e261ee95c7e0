/* For what is only looked at in passing, where a failure just means knowing less. */
#pragma once

#include "base/error.h"

/* Drops any error but a lack of memory. */
MUST_CHECK static inline struct error *error_if_no_memory(struct error *error)
{
	if (error && error->kind == ERROR_NO_MEMORY)
		return error;
	error_free(error);
	return NULL;
}
