/* --target-ns, --container, --pod and --pid. Each may be repeated; each names one more target. */
#pragma once

#include "cli/command.h"
#include "target/target.h"

/* In the order given. Declare it AUTO_VECTOR. Empty means the caller's own namespace. */
struct target_options {
	VECTOR_OF(struct target_selector);
};

extern const struct option_spec target_option_specs[];

#define TARGET_OPTION_GROUP(options)                                                               \
	{                                                                                          \
		"Target", target_option_specs, (options)                                           \
	}

/* Appends at least one target: TARGET_CALLER if none was named. */
MUST_CHECK struct error *target_options_open(const struct target_options *options,
					     const struct notifier *notifier,
					     struct target_vector *out);

/* For verbs that look at one target: more is wrong usage. */
MUST_CHECK struct error *target_options_open_one(const struct target_options *options,
						 const struct notifier *notifier,
						 struct target **out);
