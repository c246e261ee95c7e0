/* Opens tracefs to a group, and closes it again. */
#pragma once

#include <sys/types.h>

#include "base/notify.h"
#include "doctor/steps.h"

/* A run leases one or two. */
#define GRANT_DEFAULT_INSTANCES 8

struct grant_request {
	gid_t group;
	unsigned int instances;
	bool dry_run;
	const struct notifier *notifier;
};

/* Gives the steps that were still needed, and unless it is a dry run, has taken them. */
MUST_CHECK struct error *grant_apply(const struct grant_request *request, struct steps *steps);

/* The same for putting back what the first grant found. No steps if there was none. */
MUST_CHECK struct error *grant_revoke(bool dry_run, struct steps *steps);
