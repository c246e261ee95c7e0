/*
 * Whether anything else in the file leads into a stretch of straight code. Hand-written functions
 * share bodies: mempcpy sets a register, and jumps to the second instruction of memmove.
 */
#pragma once

#include "binary/flow/flow.h"

/* The addresses after `start`, up to and including `last`. */
struct stretch {
	uint64_t start, last;
	uint64_t entered_from; /* a place that jumps there or holds such an address; 0 if none does
				*/
};

struct stretch_vector {
	VECTOR_OF(struct stretch);
};

/* Sorts the stretches, and reads the whole file once for all of them. */
MUST_CHECK struct error *inbound_search(struct code *code, struct stretch_vector *stretches);

/* After the search; NULL if it was not among them. */
const struct stretch *stretch_find(const struct stretch_vector *stretches, uint64_t start,
				   uint64_t last);
