/*
 * Sees to it that every thread of the targets has its events. Most threads inherit them; the rest
 * are found in /proc, or by the kernel's word of a setns, and attached.
 */
#pragma once

#include "base/map.h"
#include "record/perf_attach.h"
#include "target/process.h"

struct perf_coverage {
	struct perf_attachments *attachments;
	const struct engine_settings *settings;
	uint64_t late_processes;

	const struct engine_event *events;
	size_t event_count;
	uint64_t *event_targets; /* for each event, the bits of its targets */
	VECTOR(const struct target_id *) targets;
	uint64_t all_targets;
	bool can_be_joined; /* some target takes in processes that are not its descendants */

	struct map threads, processes; /* by ID */
	struct pid_vector due;	       /* processes to look at in the next round */
	struct pid_vector unanchored;
	bool armed, sweep_is_due, lost_track, warned;
	uint64_t last_swapper_exit;
	uint64_t next_sweep, next_reaping;
};

/* `coverage` is zeroed but for its first two members. */
MUST_CHECK struct error *perf_coverage_arm(struct perf_coverage *coverage,
					   const struct engine_event *events, size_t count);
MUST_CHECK struct error *perf_coverage_tend(struct perf_coverage *coverage);
void perf_coverage_clear(struct perf_coverage *coverage);
