#include "kernel/leftovers.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "base/text.h"
#include "kernel/claim.h"
#include "kernel/event_users.h"
#include "kernel/locks.h"
#include "kernel/pool.h"
#include "kernel/uprobe_events.h"

/* Anyone who reads a file of an instance blocks its removal for that moment. */
#define RMDIR_PATIENCE_MS 1000

void removal_clear(struct removal *removal)
{
	vector_clear(&removal->events);
	vector_clear(&removal->instances);
	arena_clear(&removal->arena);
}

static struct error *note_instance(struct removal *cleared, const char *name)
{
	if (cleared) {
		TRY_ALLOC(name = arena_strdup(&cleared->arena, name));
		TRY_ALLOC(vector_push(&cleared->instances, name));
	}
	return NULL;
}

struct error *leftover_instance_remove(const struct tracefs *tracefs, const char *name,
				       struct removal *cleared)
{
	char path[BUFFER_PREFIX_SIZE];
	struct backoff backoff = {};

	snprintf(path, sizeof(path), "instances/%s/", name);
	if (!tracefs_allows(tracefs, path, F_OK))
		return NULL;
	while (unlinkat(tracefs_fd(tracefs), path, AT_REMOVEDIR) < 0) {
		int errnum = errno;

		if (errnum == ENOENT || errnum == ENODEV)
			return NULL;
		/* Even if it must stay, nobody should go on paying for its probes. */
		if (backoff.spent_ms == 0)
			error_free(buffer_disarm(tracefs, path));
		if (errnum != EBUSY || !backoff_wait(&backoff, RMDIR_PATIENCE_MS))
			return tracefs_error(tracefs, errnum, "remove", path);
	}
	return note_instance(cleared, name);
}

static struct error *require_disabled(const struct tracefs *tracefs, const char *group,
				      const struct string_vector *names)
{
	AUTO_CLEAR(event_users_clear) struct event_users users = {};
	char line[TRACEFS_PATH_SIZE];

	TRY(event_users_read(tracefs, &users));
	VECTOR_FOREACH(set, &users) {
		if (!enabled_set_has(set, group, NULL))
			continue;
		/* The run had borrowed the top-level buffer, and its watcher died too. */
		snprintf(line, sizeof(line), "!%s:*\n", group);
		if (!set->instance) {
			TRY(tracefs_write(tracefs, "set_event", line));
			continue;
		}
		VECTOR_FOREACH(name, names)
			if (enabled_set_has(set, group, *name))
				return event_busy_error(tracefs, &users, group, *name);
	}
	return NULL;
}

struct error *leftover_group_remove(const struct tracefs *tracefs, const char *group,
				    struct removal *cleared)
{
	AUTO_CLEAR(arena_clear) struct arena arena = {};
	AUTO_VECTOR struct string_vector names = {};
	char path[TRACEFS_PATH_SIZE];

	if (!tracefs_has_event(tracefs, group, NULL))
		return NULL;
	snprintf(path, sizeof(path), "events/%s", group);
	TRY(tracefs_list(tracefs, path, "", &arena, &names));
	TRY(require_disabled(tracefs, group, &names));
	TRY(uprobes_remove_group(tracefs, group));
	for (size_t i = 0; cleared && i < names.count; i++) {
		const char *name = arena_printf(&cleared->arena, "%s:%s", group, names.items[i]);

		TRY_ALLOC(name && vector_push(&cleared->events, name));
	}
	return NULL;
}

struct sweep {
	const struct tracefs *tracefs;
	int locks;
	struct removal *cleared;
	struct error *first_error;
};

static void keep_first(struct sweep *sweep, struct error *error)
{
	if (sweep->first_error)
		error_free(error);
	else
		sweep->first_error = error;
}

static void sweep_folder(struct sweep *sweep, const char *folder,
			 struct error *(*remove_one)(const struct tracefs *, const char *,
						     struct removal *))
{
	AUTO_CLEAR(arena_clear) struct arena arena = {};
	AUTO_VECTOR struct string_vector names = {};
	uint64_t id;

	keep_first(sweep, tracefs_list(sweep->tracefs, folder, CLAIM_PREFIX, &arena, &names));
	VECTOR_FOREACH(name, &names) {
		if (!claim_parse_name(*name, &id) ||
		    !lock_try(sweep->locks, LOCK_FIRST_CLAIM + id, F_WRLCK))
			continue;
		keep_first(sweep, remove_one(sweep->tracefs, *name, sweep->cleared));
		lock_release(sweep->locks, LOCK_FIRST_CLAIM + id);
	}
}

static struct error *recover_lease(struct sweep *sweep, unsigned int slot)
{
	char prefix[BUFFER_PREFIX_SIZE], name[CLAIM_NAME_SIZE];
	struct error *error;
	bool idle;

	pool_prefix(slot, prefix);
	if (lock_is_held(sweep->locks, LOCK_FIRST_LEASE + slot))
		return NULL;
	TRY(buffer_is_idle(sweep->tracefs, prefix, &idle));
	if (idle || !lock_try(sweep->locks, LOCK_FIRST_LEASE + slot, F_WRLCK))
		return NULL;
	error = pool_put_back(sweep->tracefs, slot);
	lock_release(sweep->locks, LOCK_FIRST_LEASE + slot);
	snprintf(name, sizeof(name), POOL_PREFIX "%u", slot);
	return error ?: note_instance(sweep->cleared, name);
}

struct error *leftovers_clear(const struct tracefs *tracefs, struct removal *cleared)
{
	struct sweep sweep = { .tracefs = tracefs, .cleared = cleared };
	AUTO_CLOSE int locks = -1;

	TRY(locks_open(tracefs, &locks));
	sweep.locks = locks;
	for (unsigned int slot = pool_size(tracefs); slot > 0; slot--)
		keep_first(&sweep, recover_lease(&sweep, slot));
	sweep_folder(&sweep, "instances", leftover_instance_remove);
	sweep_folder(&sweep, "events", leftover_group_remove);
	return sweep.first_error;
}

void leftovers_clear_in_passing(const struct tracefs *tracefs)
{
	AUTO_CLEAR(removal_clear) struct removal cleared = {};
	AUTO(error_free) struct error *error = leftovers_clear(tracefs, &cleared);
	const struct notifier *notifier = tracefs_notifier(tracefs);

	if (error)
		notify(notifier, NOTICE_DETAIL, "a killed run left something that must stay: %s",
		       error->message);
	if (cleared.events.count || cleared.instances.count)
		notify(notifier, NOTICE_DETAIL,
		       "cleared %zu event%s and %zu instance%s of killed runs",
		       cleared.events.count, plural(cleared.events.count), cleared.instances.count,
		       plural(cleared.instances.count));
}
