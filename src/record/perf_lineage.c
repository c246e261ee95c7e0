#include "record/perf_lineage.h"

struct thread *lineage_thread(const struct perf_coverage *coverage, pid_t pid, pid_t tid)
{
	struct thread *thread = map_find(&coverage->threads, &tid, sizeof(tid));

	return thread && (pid == PID_UNKNOWN || thread->pid == pid) ? thread : NULL;
}

struct error *lineage_put_thread(struct perf_coverage *coverage, pid_t tid, struct thread facts)
{
	struct thread *thread =
		map_insert(&coverage->threads, &tid, sizeof(tid), sizeof(facts), NULL);

	TRY_ALLOC(thread);
	*thread = facts;
	return NULL;
}

struct known_process *lineage_process(struct perf_coverage *coverage, pid_t pid)
{
	return map_insert(&coverage->processes, &pid, sizeof(pid), sizeof(struct known_process),
			  NULL);
}

struct error *lineage_make_due(struct perf_coverage *coverage, pid_t pid, bool entered)
{
	struct known_process *process = lineage_process(coverage, pid);

	TRY_ALLOC(process);
	process->entered |= entered;
	process->wait = 0;
	if (!process->is_due)
		TRY_ALLOC(vector_push(&coverage->due, pid));
	process->is_due = true;
	return NULL;
}

static struct error *add_heir(struct perf_coverage *coverage, struct thread *parent,
			      const struct task_change *fork)
{
	struct thread heir = { fork->pid, parent->targets, fork->time, parent->watched };

	heir.unanchored = coverage->attachments->kernel_swaps && fork->pid == fork->tid;
	heir.may_swap = parent->may_swap = !parent->attached;
	if (heir.unanchored)
		TRY_ALLOC(vector_push(&coverage->unanchored, fork->pid));
	return lineage_put_thread(coverage, fork->tid, heir);
}

void lineage_end_exposure(struct perf_coverage *coverage, struct thread *leader)
{
	if (leader->unanchored && leader->may_swap && coverage->last_swapper_exit > leader->since)
		coverage->late_processes += coverage->armed;
	leader->unanchored = false;
}

static struct error *note_fork(struct perf_coverage *coverage, const struct task_change *fork)
{
	struct thread *parent = lineage_thread(coverage, PID_UNKNOWN, fork->parent_tid);
	struct thread *child = lineage_thread(coverage, PID_UNKNOWN, fork->tid);
	bool inherited = parent && fork->time > parent->since &&
			 !(parent->may_be_forking && fork->time < parent->since + LONGEST_FORK);

	if (parent && fork->time > parent->since)
		parent->may_be_forking = false;
	/* /proc shows a thread just before its fork is reported, so it may be attached already. */
	if (child && child->pid == fork->pid && child->since + LONGEST_FORK > fork->time)
		return NULL;
	if (child)
		map_remove(&coverage->threads, child);
	if (!inherited)
		return parent || lineage_thread(coverage, fork->pid, fork->pid)
			       ? lineage_make_due(coverage, fork->pid, false)
			       : NULL;
	return add_heir(coverage, parent, fork);
}

static uint64_t targets_in_namespace(const struct perf_coverage *coverage, uint64_t namespace)
{
	uint64_t bits = 0;

	for (size_t i = 0; i < coverage->targets.count; i++)
		if (coverage->targets.items[i]->kind != TARGET_PROCESS &&
		    coverage->targets.items[i]->mount_namespace == namespace)
			bits |= target_bit(i);
	return bits;
}

static struct error *note_change(struct perf_coverage *coverage, const struct task_change *change)
{
	struct thread *thread = lineage_thread(coverage, change->pid, change->tid);

	switch (change->type) {
	case SAMPLE_FORK:
		return note_fork(coverage, change);
	case SAMPLE_EXIT:
		if (!thread)
			return NULL;
		lineage_end_exposure(coverage, thread);
		if (thread->may_swap)
			coverage->last_swapper_exit = change->time;
		map_remove(&coverage->threads, thread);
		/* Running a set-user-ID program drops a process's events, and looks the same. */
		return change->pid == change->tid ? lineage_make_due(coverage, change->pid, false)
						  : NULL;
	case SAMPLE_EXEC:
		if (!thread || !coverage->attachments->method->ends_at_exec ||
		    change->time < thread->since)
			return NULL;
		thread->targets = 0;
		return lineage_make_due(coverage, change->pid, false);
	case SAMPLE_NAMESPACES:
		if (targets_in_namespace(coverage, change->mount_namespace) &
		    ~(thread ? thread->targets : 0))
			return lineage_make_due(coverage, change->pid, change->pid == change->tid);
		return NULL;
	case SAMPLE_TASKS_LOST:
		coverage->lost_track = coverage->sweep_is_due = true;
		return NULL;
	default:
		return NULL;
	}
}

struct error *lineage_catch_up(struct perf_coverage *coverage)
{
	struct perf_tasks *tasks = coverage->attachments->tasks;

	TRY(perf_tasks_note(tasks));
	VECTOR_FOREACH(change, &tasks->changes)
		TRY(note_change(coverage, change));
	tasks->changes.count = 0;
	return NULL;
}
