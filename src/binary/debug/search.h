/* The files that hold a binary's DWARF, for the code that reads it. */
#pragma once

#include "binary/debug/companion.h"
#include "binary/debug/debug_file.h"

/* The binary itself or its debug file, or NULL. It lives until binary_close. */
MUST_CHECK struct error *search_dwarf_file(struct binary *binary, enum debug_reach reach,
					   const struct companion **out);

/* The file that dwz moved part of `file` to; NULL if there is none, and an error if it is lost. */
MUST_CHECK struct error *search_shared_file(struct binary *binary, const struct companion *file,
					    struct companion **out);

/* Never NULL, unlike binary_debug_search. */
const struct debug_search *search_settings(const struct binary *binary);
