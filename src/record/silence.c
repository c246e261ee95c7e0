/* Why a recording saw no event. Where something cannot be found out, nothing is claimed. */
#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "record/neighbours.h"
#include "record/placement.h"
#include "record/session_state.h"
#include "target/loaded.h"

#define FIRST_SEARCH_INTERVAL_NS (100 * NS_PER_MS)

static bool same_file(const struct armed_event *a, const struct armed_event *b)
{
	const struct event_file *first = &a->stream.event->file, *second = &b->stream.event->file;

	return first->inode == second->inode && first->device == second->device;
}

static bool is_in_scope(const struct armed_event *event, const struct tracked_process *process)
{
	return !process->awaits_exec &&
	       (!event->targets.count || placement_is_inside(process, &event->targets));
}

static bool is_mapped_in_scope(const struct session *session, const struct armed_event *event)
{
	struct file_stamp file = event_file_stamp(&event->stream.event->file);
	const struct task *task;

	MAP_FOREACH(task, &session->tasks.tasks) {
		if (task->tid == task->process->facts.pid && !task->exited &&
		    task->tid != session->tasks.self.pid && is_in_scope(event, task->process) &&
		    process_maps_file(task->tid, &file))
			return true;
	}
	return false;
}

static void search(struct session *session, bool also_wide)
{
	VECTOR_FOREACH(each, &session->armings) {
		struct armed_event *events = (*each)->events;

		for (size_t i = 0; (*each)->engine && i < (*each)->event_count; i++) {
			if (events[i].file_was_mapped || (!events[i].targets.count && !also_wide))
				continue;
			events[i].file_was_mapped =
				i && same_file(&events[i], &events[i - 1])
					? events[i - 1].file_was_mapped
					: is_mapped_in_scope(session, &events[i]);
		}
	}
}

/* A target may be gone by the end, so look now and then, ever less often. */
void session_search_for_files(struct session *session)
{
	uint64_t now = monotonic_ns();

	if (session->hits_given || now < session->next_search)
		return;
	search(session, false);
	session->next_search = now + FIRST_SEARCH_INTERVAL_NS + (now - session->armed_at);
}

void session_note_mapping(struct session *session, const struct tracked_process *process,
			  const struct mapped_code *mapping)
{
	session->saw_mappings = true;
	VECTOR_FOREACH(each, &session->armings) {
		for (size_t i = 0; i < (*each)->event_count; i++) {
			struct armed_event *event = &(*each)->events[i];
			const struct event_file *file = &event->stream.event->file;

			if ((mapping->inode == file->inode || !strcmp(mapping->path, file->path)) &&
			    is_in_scope(event, process))
				event->file_was_mapped = true;
		}
	}
}

static struct error *find_moved_site(const struct target_id *id, const struct event *event,
				     const struct site **out)
{
	AUTO_CLEAR(target_file_close) struct target_file file = TARGET_FILE_INIT;
	AUTO_VECTOR struct moved_text_vector moved = {};
	AUTO(target_close) struct target *target = NULL;
	AUTO(binary_close) struct binary *binary = NULL;

	TRY(target_reopen(id, NULL, &target));
	TRY(target_find_binary(target, event->file.path, &file));
	TRY(binary_open(file.fd, file.path, NULL, &binary));
	TRY(target_find_moved_text(id, binary, &moved));
	for (size_t i = 0; i < event->site_count && !*out; i++) {
		if (moved_text_at(&moved, event->sites[i].address))
			*out = &event->sites[i];
	}
	return NULL;
}

static bool explain_moved_text(struct session *session, const struct armed_event *armed)
{
	const struct site *site = NULL;

	VECTOR_FOREACH(target, &armed->targets)
		error_free(find_moved_site(&session->tasks.targets.items[*target].id,
					   armed->stream.event, &site));
	if (site)
		notify(session->options.notifier, NOTICE_INFO,
		       "the target has copied the code of %s to other memory, such as huge pages, "
		       "where "
		       "a uprobe never fires; `nsprobe trace` uses hardware breakpoints there",
		       site->function);
	return site;
}

static void explain_wrong_scope(struct session *session, const struct armed_event *armed)
{
	const struct event_file *file = &armed->stream.event->file;
	AUTO_CLEAR(neighbours_clear) struct neighbours others = {};

	if (armed->targets.count)
		error_free(neighbours_find(&session->tasks, file, &armed->targets, &others));
	if (others.process_count)
		notify(session->options.notifier, NOTICE_INFO,
		       "%zu process%s outside the scope run%s %s (pid %d%s%s); -a records every "
		       "process",
		       others.process_count, others.process_count == 1 ? "" : "es",
		       others.process_count == 1 ? "s" : "", file->path, others.first_pid,
		       others.container_count ? "; in " : "", strbuf_text(&others.containers));
}

static void explain_file(struct session *session, const struct arming *arming,
			 const struct armed_event *armed)
{
	const struct notifier *notifier = session->options.notifier;
	const struct event *event = armed->stream.event;
	const char *function = arming->event_count == 1 && event->site_count == 1
				       ? event->sites[0].function
				       : "the probed code";

	if (explain_moved_text(session, armed))
		return;
	if (armed->file_was_mapped)
		notify(notifier, NOTICE_INFO,
		       "%s is mapped, but %s did not run: either nothing called it, or the calls "
		       "were "
		       "inlined (inlined copies are probed where there is debug information, "
		       "unless "
		       "--no-inlines is given)",
		       event->file.path, function);
	else if (arming->has_command && !session->saw_mappings)
		notify(notifier, NOTICE_INFO,
		       "the command did not run %s: either it never loaded %s, nothing called the "
		       "code, "
		       "or the calls were inlined",
		       function, event->file.path);
	else
		notify(notifier, NOTICE_INFO, "%s was not mapped by any process %s",
		       event->file.path, armed->targets.count ? "in scope" : "that was seen");
	explain_wrong_scope(session, armed);
}

static bool has_kernel_filter(const struct arming *arming)
{
	for (size_t i = 0; i < arming->event_count; i++) {
		if (arming->engine_events[i].filter)
			return true;
	}
	return false;
}

void session_explain_silence(struct session *session)
{
	const struct notifier *notifier = session->options.notifier;
	const struct arming *arming;

	if (!session->started || session->summary.lost || session->summary.unplaced)
		return;
	arming = session->armings.items[session->armings.count - 1];
	if (session->hits_given) {
		notify(notifier, NOTICE_INFO, "the probes were hit, but no hit passed the filter");
		return;
	}
	if (session->hits_outside) {
		notify(notifier, NOTICE_INFO,
		       "%" PRIu64 " hit%s came from outside the scope; -a records every process",
		       session->hits_outside, plural(session->hits_outside));
		return;
	}
	if (has_kernel_filter(arming))
		notify(notifier, NOTICE_INFO, "if the probes were hit, no hit passed the filter");
	search(session, true);
	for (size_t i = 0; i < arming->event_count; i++) {
		if (!i || !same_file(&arming->events[i], &arming->events[i - 1]))
			explain_file(session, arming, &arming->events[i]);
	}
}
