/* Makes calls of entries and returns, for each thread, or each goroutine in Go. */
#pragma once

#include "view/view.h"

/* Beyond these, the call that has been open longest is given up as unmatched. */
#define PAIRING_MAX_OPEN_CALLS 50000
#define PAIRING_MAX_BYTES (24 << 20)

/* Start with `deliver`, `context` and `keeps_stacks` set. */
struct pairing {
	/* Is given each call once, when it ends or is known to be unmatched. */
	struct error *(*deliver)(void *context, const struct call *call);
	void *context;
	bool keeps_stacks;

	struct map threads;
	struct thread_calls *last_thread;
	struct open_call *oldest, *newest, *spare;
	size_t open_count, bytes;
};

/* Takes an entry, or a return of a function whose entry is probed. */
MUST_CHECK struct error *pairing_add(struct pairing *pairing, const struct sighting *hit);

/* Gives up the open calls of a thread that has ended, or of all. */
MUST_CHECK struct error *pairing_end_thread(struct pairing *pairing, pid_t tid);
MUST_CHECK struct error *pairing_end_all(struct pairing *pairing);

void pairing_clear(struct pairing *pairing);
