/* A line of `symbolize`'s output, as text or JSON. */
#pragma once

#include "base/strbuf.h"
#include "symbolize/symbolize.h"

struct address_output {
	struct strbuf text;
	bool json;
	const char *unknown; /* what to say of an address that is nowhere */
};

void address_output_add(struct address_output *output, const struct address_location *location,
			const struct address_name *name);

/* For a line of input that is no address. */
void address_output_add_invalid(struct address_output *output, const char *input);
