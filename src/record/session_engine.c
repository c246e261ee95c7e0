/* Which engine records, and what tells the session about tasks beside it. */
#include "record/neighbours.h"
#include "record/session_state.h"
#include "record/tracefs_engine.h"

typedef struct error *engine_opener(const struct engine_settings *settings, struct engine **out);

static struct engine_settings settings_for(struct session *session, const struct arming *arming)
{
	const struct session_options *options = &session->options;

	return (struct engine_settings){
		.claim = options->claim,
		.tasks = &session->tasks,
		.buffer_size = options->buffer_size,
		.stacks = options->stacks,
		/* A command may be gone by the time that its silence is to be explained. */
		.mappings = options->stacks || arming->has_command,
		.text = options->reader == READER_TEXT,
		.notifier = options->notifier,
	};
}

static struct error *learn_targets(struct session *session, const struct arming *arming)
{
	VECTOR_FOREACH(target, &arming->targets)
		TRY(task_table_learn_target(&session->tasks, *target));
	return NULL;
}

static struct error *try_feed(struct session *session, engine_opener *open_feed,
			      const struct engine_settings *settings)
{
	AUTO(engine_destroy) struct engine *feed = NULL;

	TRY(open_feed(settings, &feed));
	TRY(feed->operations->arm(feed, NULL, 0));
	session->task_feed = TAKE(feed);
	return NULL;
}

/* Without a feed, tasks are known only from /proc, and more hits go unplaced. */
static struct error *start_feed(struct session *session, struct engine_settings settings)
{
	AUTO(error_free) struct error *error = NULL;

	settings.buffer_size = 0;
	error = try_feed(session, tracefs_task_feed_open, &settings);
	if (error && error->kind == ERROR_NO_MEMORY)
		return TAKE(error);
	if (error)
		notify(settings.notifier, NOTICE_INFO,
		       "forks and execs cannot be followed, so short-lived processes may go "
		       "unnamed: %s",
		       error->message);
	session->tasks.has_no_samples = error;
	return NULL;
}

static struct error *track_tasks_for_tracefs(struct session *session, struct arming *arming,
					     const struct engine_settings *settings)
{
	bool is_filtered = tracefs_engine_filters_pids(arming->engine_events, arming->event_count);

	if (!session->task_feed)
		TRY(start_feed(session, *settings));
	arming->kernel_keeps_scope =
		!session->task_feed && is_filtered && arming->targets.count == 1;
	if (is_filtered)
		return learn_targets(session, arming);
	session->tasks.follows_strangers = true;
	return task_table_learn_all(&session->tasks);
}

static struct error *foreign_pids(void)
{
	struct error *error = error_new(
		ERROR_UNSUPPORTED, "the tracefs engine cannot tell whose hits are whose from here: "
				   "its PIDs are the host's, and this is another PID namespace");

	error = error_hint(error, "use --engine perf, or run nsprobe in the host's PID namespace");
	return error_hint(error, "or give -a, to record every process without its PID");
}

static struct error *start_tracefs(struct session *session, struct arming *arming)
{
	struct engine_settings settings = settings_for(session, arming);
	bool has_pids = in_initial_pid_namespace();

	if (!has_pids && arming->targets.count)
		return foreign_pids();
	arming->is_tracefs = true;
	TRY(tracefs_engine_open(&settings, &arming->engine));
	TRY(session_announce(session, arming));
	if (has_pids)
		TRY(track_tasks_for_tracefs(session, arming, &settings));
	TRY(arming->engine->operations->arm(arming->engine, arming->engine_events,
					    arming->event_count));
	if (arming->is_wide)
		return NULL;
	return neighbours_report(&session->tasks, arming, settings.notifier);
}

struct error *session_start_engine(struct session *session, struct arming *arming)
{
	return start_tracefs(session, arming);
}
