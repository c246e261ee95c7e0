/* perf_event_open, and what is done with its descriptors. */
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/vector.h"

#define PERF_EVERY_TASK ((pid_t)-1)
#define PERF_EVERY_CPU (-1)
#define PERF_NO_RING (-1)

/* What all our events share: user mode only, and a thread ID and a monotonic time on each record.
 */
struct perf_event_attr perf_attr(uint32_t type, uint64_t config);

/*
 * `ring` is the descriptor of the ring that takes its records. The error keeps the kernel's errnum,
 * and names the cause and the fix; a thread that has ended is ERROR_NOT_FOUND. Raises the soft
 * limit on descriptors when it is reached.
 */
MUST_CHECK struct error *perf_open(const struct perf_event_attr *attr, pid_t tid, int cpu, int ring,
				   int *fd);

/* Whether the caller may open events on that thread, or on PERF_EVERY_TASK. Changes nothing. */
MUST_CHECK struct error *perf_check(pid_t tid);

/* These also act on the copies that threads and children have inherited. */
void perf_set_enabled(int fd, bool enabled);
bool perf_set_filter(int fd, const char *filter);
uint64_t perf_count(int fd);

/* Whether the thread and all that inherited from it have ended. Only for an event with a ring. */
bool perf_has_ended(int fd);

/* What its samples, and those of its copies, carry as PERF_SAMPLE_ID. */
uint64_t perf_id(int fd);

struct cpu_vector {
	VECTOR_OF(int);
};

MUST_CHECK struct error *perf_online_cpus(struct cpu_vector *out);
