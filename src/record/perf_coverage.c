#include "record/perf_coverage.h"

#include "base/clock.h"
#include "record/perf_lineage.h"
#include "target/members.h"

#define SHORTEST_WAIT (20 * NS_PER_MS)
#define LONGEST_SWEEP_WAIT (60 * NS_PER_MS)
#define LONGEST_WAIT (5 * NS_PER_SECOND)
#define SWEEP_COST_FACTOR 50 /* sweeps take 2% of a CPU, until they would come too seldom */
#define REAPING_WAIT (250 * NS_PER_MS)
#define REFUSAL_PATIENCE NS_PER_SECOND
#define ROUND_LIMIT 100
#define SETTLED_WAIT NS_PER_SECOND
#define SETTLED_LOOKS 8 /* in one sweep, so that the rings are never left for long */

/* The probes of the events that are for one of `wanted` and none of `had`. */
static struct error *collect_probes(struct perf_coverage *coverage, pid_t pid, uint64_t wanted,
				    uint64_t had, struct perf_probe_vector *out)
{
	struct perf_method *method = coverage->attachments->method;

	out->count = 0;
	for (size_t i = 0; i < coverage->event_count; i++) {
		uint64_t targets = coverage->event_targets[i];

		if (wanted ? (targets & wanted) && !(targets & had) : !targets)
			TRY(method->add_probes(method, &coverage->events[i], pid, out));
	}
	return NULL;
}

/* One process being attached. */
struct visit {
	pid_t pid;
	uint64_t targets;
	struct perf_probe_vector probes;
	uint64_t probes_had; /* the `had` that `probes` were collected for */
	bool collected, found_uncovered, attached;
};

static void visit_clear(struct visit *visit)
{
	vector_clear(&visit->probes);
}

static struct error *attach_thread(struct perf_coverage *coverage, struct visit *visit, pid_t tid)
{
	const struct thread *known = lineage_thread(coverage, visit->pid, tid);
	struct thread thread = known ? *known : (struct thread){ .pid = visit->pid };
	struct error *error = NULL;

	if (!(visit->targets & ~thread.targets))
		return NULL;
	if (!visit->collected || visit->probes_had != thread.targets)
		TRY(collect_probes(coverage, visit->pid, visit->targets, thread.targets,
				   &visit->probes));
	visit->collected = true;
	visit->probes_had = thread.targets;
	if (!visit->probes.count && !thread.targets)
		return NULL; /* it has not loaded the file yet */
	if (visit->probes.count) {
		error = perf_attach(coverage->attachments, tid, &visit->probes, !thread.watched);
		visit->attached |= !error;
	}
	/* One that has ended counts as covered, or a leader that has would be tried for ever. */
	TRY(error_ignore(error, ERROR_NOT_FOUND));
	visit->found_uncovered = true;
	thread.targets |= visit->targets;
	thread.attached |= !thread.watched;
	thread.watched = true;
	thread.since = monotonic_ns();
	thread.may_be_forking = !thread_is_asleep(visit->pid, tid);
	return lineage_put_thread(coverage, tid, thread);
}

/* Threads that are not attached yet can start more, so this goes on until a round finds none. */
static struct error *attach_threads(struct perf_coverage *coverage, struct visit *visit)
{
	AUTO_VECTOR struct pid_vector threads = {};

	for (int round = 0; round < ROUND_LIMIT; round++) {
		threads.count = 0;
		visit->found_uncovered = false;
		TRY(error_ignore(process_threads(visit->pid, &threads), ERROR_NOT_FOUND));
		TRY(lineage_catch_up(coverage));
		VECTOR_FOREACH(tid, &threads)
			TRY(attach_thread(coverage, visit, *tid));
		if (!visit->found_uncovered)
			return NULL;
	}
	return lineage_make_due(coverage, visit->pid, false);
}

static void count_as_late(struct perf_coverage *coverage, struct known_process *process)
{
	coverage->late_processes += coverage->armed && !process->counted;
	process->counted |= coverage->armed;
}

/* While recording, one process that cannot be attached must not end the run. */
static struct error *put_up_with(struct perf_coverage *coverage, struct known_process *process,
				 pid_t pid, struct error *failure)
{
	uint64_t now = monotonic_ns();

	if (!coverage->armed || failure->kind == ERROR_NO_MEMORY)
		return failure;
	count_as_late(coverage, process);
	if (!process->refused_since)
		process->refused_since = now;
	/* A runtime's helper is closed to its user until it has run the program. */
	if (failure->kind == ERROR_PERMISSION && now - process->refused_since < REFUSAL_PATIENCE) {
		process->wait = 0;
	} else if (!coverage->warned) {
		coverage->warned = true;
		notify(coverage->settings->notifier, NOTICE_WARNING,
		       "process %d is not traced, or only in part: %s%s%s", pid, failure->message,
		       failure->hint_count ? "; " : "",
		       failure->hint_count ? failure->hints[0] : "");
	}
	error_free(failure);
	return NULL;
}

static struct error *read_targets(struct perf_coverage *coverage, struct known_process *known,
				  struct visit *visit)
{
	struct process process;
	bool possible = known->entered;
	struct error *error;

	for (size_t i = 0; !possible && i < coverage->targets.count; i++)
		possible = target_id_may_contain(coverage->targets.items[i], visit->pid);
	if (!possible) {
		known->mount_namespace = process_mount_namespace(visit->pid);
		return NULL;
	}
	error = process_read(visit->pid, &process);
	if (error || process.zombie) {
		if (known->entered)
			count_as_late(coverage, known);
		return error_ignore(error_ignore(error, ERROR_NOT_FOUND), ERROR_PERMISSION);
	}
	known->mount_namespace = process.mount_namespace;
	for (size_t i = 0; visit->pid != getpid() && i < coverage->targets.count; i++)
		if (target_id_contains(coverage->targets.items[i], &process))
			visit->targets |= target_bit(i);
	return NULL;
}

/* Sets *attached if any thread was. */
static struct error *look_at(struct perf_coverage *coverage, pid_t pid, bool *attached)
{
	AUTO_CLEAR(visit_clear) struct visit visit = { .pid = pid };
	struct known_process *known = lineage_process(coverage, pid);
	const struct thread *leader = lineage_thread(coverage, pid, pid);
	uint64_t had = leader ? leader->targets : 0;
	struct error *error = NULL;

	TRY_ALLOC(known);
	known->is_due = false;
	known->wait = known->wait ? known->wait * 2 : SHORTEST_WAIT;
	TRY(read_targets(coverage, known, &visit));
	known->entered = false;
	if (visit.targets && coverage->armed && !had)
		TRY(task_table_learn(coverage->settings->tasks, pid));
	if (visit.targets)
		error = attach_threads(coverage, &visit);
	if (visit.attached && (visit.targets & ~had))
		count_as_late(coverage, known);
	if (error)
		TRY(put_up_with(coverage, known, pid, error));
	if (visit.targets && !visit.probes.count && visit.collected)
		known->wait = SHORTEST_WAIT;
	if (!visit.targets && !coverage->armed)
		known->wait = SETTLED_WAIT;
	if (known->wait > LONGEST_WAIT)
		known->wait = LONGEST_WAIT;
	known->next_look = monotonic_ns() + known->wait;
	*attached |= visit.attached;
	return NULL;
}

static struct error *look_at_due(struct perf_coverage *coverage, bool *attached)
{
	AUTO_VECTOR struct pid_vector due = coverage->due;

	coverage->due = (struct pid_vector){};
	VECTOR_FOREACH(pid, &due)
		TRY(look_at(coverage, *pid, attached));
	return NULL;
}

static bool is_worth_a_look(const struct perf_coverage *coverage, pid_t pid,
			    const struct known_process *known, uint64_t now, size_t *settled_looks)
{
	const struct thread *leader = lineage_thread(coverage, pid, pid);

	if (coverage->lost_track || known->refused_since)
		return coverage->lost_track || now >= known->next_look;
	if (leader && leader->targets == coverage->all_targets)
		return false;
	if (now >= known->next_look &&
	    (known->wait < SETTLED_WAIT || (*settled_looks)++ < SETTLED_LOOKS))
		return true;
	return coverage->can_be_joined && !coverage->attachments->tasks->reports_namespaces &&
	       process_mount_namespace(pid) != known->mount_namespace;
}

static void forget_unlisted(struct perf_coverage *coverage, uint64_t listed_at)
{
	struct known_process *process, *next_process;
	struct thread *thread, *next_thread;

	for (thread = map_next(&coverage->threads, NULL); thread; thread = next_thread) {
		next_thread = map_next(&coverage->threads, thread);
		process = map_find(&coverage->processes, &thread->pid, sizeof(thread->pid));
		if ((!process || !process->listed) && thread->since + LONGEST_FORK < listed_at)
			map_remove(&coverage->threads, thread);
	}
	for (process = map_next(&coverage->processes, NULL); process; process = next_process) {
		next_process = map_next(&coverage->processes, process);
		if (process->listed || process->is_due)
			process->listed = false;
		else
			map_remove(&coverage->processes, process);
	}
}

static struct error *sweep(struct perf_coverage *coverage, bool *attached)
{
	AUTO_VECTOR struct pid_vector all = {};
	uint64_t start = monotonic_ns(), wait;
	size_t settled_looks = 0;

	TRY(process_list(&all));
	TRY(lineage_catch_up(coverage));
	coverage->sweep_is_due = false;
	VECTOR_FOREACH(pid, &all) {
		struct known_process *known = lineage_process(coverage, *pid);

		TRY_ALLOC(known);
		known->listed = true;
		if (is_worth_a_look(coverage, *pid, known, start, &settled_looks))
			TRY(look_at(coverage, *pid, attached));
	}
	coverage->lost_track &= coverage->sweep_is_due;
	forget_unlisted(coverage, start);
	/* Where the kernel reports each setns, sweeps are only a safety net. */
	wait = coverage->attachments->tasks->reports_namespaces
		       ? LONGEST_SWEEP_WAIT
		       : (monotonic_ns() - start) * SWEEP_COST_FACTOR;
	if (wait < SHORTEST_WAIT)
		wait = SHORTEST_WAIT;
	coverage->next_sweep = start + (wait < LONGEST_SWEEP_WAIT ? wait : LONGEST_SWEEP_WAIT);
	return NULL;
}

static struct error *anchor_children(struct perf_coverage *coverage)
{
	AUTO_VECTOR struct perf_probe_vector probes = {};
	AUTO_VECTOR struct pid_vector children = coverage->unanchored;

	coverage->unanchored = (struct pid_vector){};
	VECTOR_FOREACH(pid, &children) {
		const struct thread *leader = lineage_thread(coverage, *pid, *pid);
		struct known_process *known = leader ? lineage_process(coverage, *pid) : NULL;
		struct error *error;

		if (!leader)
			continue;
		TRY_ALLOC(known);
		TRY(collect_probes(coverage, *pid, leader->targets, 0, &probes));
		error = error_ignore(perf_anchor(coverage->attachments, *pid, &probes),
				     ERROR_NOT_FOUND);
		if (error)
			TRY(put_up_with(coverage, known, *pid, error));
	}
	TRY(lineage_catch_up(coverage));
	VECTOR_FOREACH(pid, &children) {
		struct thread *leader = lineage_thread(coverage, *pid, *pid);

		if (leader)
			lineage_end_exposure(coverage, leader);
	}
	return NULL;
}

/* Each `runc exec` leaves descriptors behind, which would add up over a long run. */
static void reap(struct perf_coverage *coverage)
{
	struct perf_attachments *attachments = coverage->attachments;

	for (size_t i = 0; i < attachments->count;) {
		pid_t tid = attachments->items[i].tid;

		if (tid == PERF_EVERY_TASK || lineage_thread(coverage, PID_UNKNOWN, tid) ||
		    !perf_detach_if_ended(attachments, i))
			i++;
	}
}

struct error *perf_coverage_tend(struct perf_coverage *coverage)
{
	uint64_t now = monotonic_ns();
	bool attached = false;

	TRY(lineage_catch_up(coverage));
	if (!coverage->targets.count)
		return NULL;
	if (coverage->unanchored.count)
		TRY(anchor_children(coverage));
	TRY(look_at_due(coverage, &attached));
	if (coverage->sweep_is_due || (coverage->can_be_joined && now >= coverage->next_sweep))
		TRY(sweep(coverage, &attached));
	/* A latecomer may have had children before it was attached. */
	coverage->sweep_is_due |= attached;
	if (now >= coverage->next_reaping) {
		reap(coverage);
		coverage->next_reaping = now + REAPING_WAIT;
	}
	return NULL;
}

static struct error *add_target(struct perf_coverage *coverage, const struct target_id *id,
				uint64_t *bits)
{
	size_t index = 0;

	while (index < coverage->targets.count &&
	       !target_id_equal(coverage->targets.items[index], id))
		index++;
	if (index == coverage->targets.count)
		TRY_ALLOC(vector_push(&coverage->targets, id));
	coverage->can_be_joined |=
		id->kind != TARGET_PROCESS || coverage->attachments->method->ends_at_exec;
	*bits |= target_bit(index);
	coverage->all_targets |= *bits;
	return NULL;
}

static bool is_for_every_process(const struct engine_event *event)
{
	for (size_t i = 0; i < event->target_count; i++)
		if (event->targets[i].kind == TARGET_CALLER)
			return true;
	return !event->target_count;
}

struct error *perf_coverage_arm(struct perf_coverage *coverage, const struct engine_event *events,
				size_t count)
{
	AUTO_VECTOR struct perf_probe_vector machine_wide = {};
	bool attached = true;

	coverage->events = events;
	coverage->event_count = count;
	TRY_ALLOC(coverage->event_targets = calloc(count + 1, sizeof(uint64_t)));
	for (size_t i = 0; i < count; i++)
		for (size_t j = 0; j < events[i].target_count && !is_for_every_process(&events[i]);
		     j++)
			TRY(add_target(coverage, &events[i].targets[j],
				       &coverage->event_targets[i]));
	TRY(collect_probes(coverage, PERF_EVERY_TASK, 0, 0, &machine_wide));
	if (machine_wide.count)
		TRY(perf_attach(coverage->attachments, PERF_EVERY_TASK, &machine_wide, false));
	for (int round = 0; coverage->targets.count && attached && round < ROUND_LIMIT; round++) {
		attached = false;
		TRY(sweep(coverage, &attached));
		TRY(look_at_due(coverage, &attached));
	}
	coverage->armed = true;
	coverage->sweep_is_due |= attached && coverage->targets.count;
	return NULL;
}

void perf_coverage_clear(struct perf_coverage *coverage)
{
	free_and_forget(&coverage->event_targets);
	vector_clear(&coverage->targets);
	vector_clear(&coverage->due);
	vector_clear(&coverage->unanchored);
	map_clear(&coverage->threads);
	map_clear(&coverage->processes);
}
