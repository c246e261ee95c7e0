#include "probe/event.h"

#include <fnmatch.h>
#include <stdio.h>

#include "base/text.h"

#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"
#define NUMBERED_FIELD "nsprobe_arg"
#define LONGEST_PATTERN_GROUP 256

void event_list_clear(struct event_list *events)
{
	arena_clear(&events->arena);
	vector_clear(events);
}

static bool own_text(struct arena *arena, const char **text)
{
	return !*text || (*text = arena_strdup(arena, *text));
}

static bool own_site(struct arena *arena, struct site *site)
{
	size_t count = site->argument_count;

	site->arguments =
		count ? arena_copy(arena, site->arguments, count, sizeof(*site->arguments)) : NULL;
	if (count && !site->arguments)
		return false;
	for (size_t i = 0; i < count; i++)
		if (!own_text(arena, &site->arguments[i].name))
			return false;
	return own_text(arena, &site->name) && own_text(arena, &site->function) &&
	       own_text(arena, &site->source);
}

struct error *event_list_add_copy(struct event_list *events, const struct event *event)
{
	struct arena *arena = &events->arena;
	struct event copy = *event;

	TRY_ALLOC(own_text(arena, &copy.group) && own_text(arena, &copy.name));
	TRY_ALLOC(own_text(arena, &copy.file.path) && own_text(arena, &copy.file.build_id));
	TRY_ALLOC(copy.sites = arena_copy(arena, copy.sites, copy.site_count, sizeof(*copy.sites)));
	if (copy.target_count)
		TRY_ALLOC(copy.targets = arena_copy(arena, copy.targets, copy.target_count,
						    sizeof(*copy.targets)));
	for (size_t i = 0; i < copy.site_count; i++)
		TRY_ALLOC(own_site(arena, &copy.sites[i]));
	TRY_ALLOC(vector_push(events, copy));
	return NULL;
}

static bool is_digit(char character)
{
	return character >= '0' && character <= '9';
}

static void mend_field_name(const char *wanted, char name[EVENT_FIELD_NAME_SIZE])
{
	size_t length = 0;

	if (!*wanted || is_digit(*wanted))
		name[length++] = '_';
	for (; *wanted && length < EVENT_FIELD_NAME_SIZE - 1; wanted++)
		name[length++] = strchr(NAME_CHARACTERS, *wanted) ? *wanted : '_';
	name[length] = '\0';
}

void event_field_name(const struct site *site, size_t argument, char name[EVENT_FIELD_NAME_SIZE])
{
	char earlier[EVENT_FIELD_NAME_SIZE];
	bool taken;

	mend_field_name(site->arguments[argument].name, name);
	taken = text_after(name, "common_") || text_after(name, "__probe_") ||
		text_after(name, NUMBERED_FIELD) || strcmp(name, EVENT_SITE_FIELD) == 0 ||
		strcmp(name, EVENT_GUARD_FIELD) == 0;
	for (size_t i = 0; !taken && i < argument; i++) {
		mend_field_name(site->arguments[i].name, earlier);
		taken = strcmp(earlier, name) == 0;
	}
	if (taken)
		snprintf(name, EVENT_FIELD_NAME_SIZE, NUMBERED_FIELD "%zu", argument + 1);
}

bool event_needs_guard(const struct site *site)
{
	size_t strings = 0;

	for (size_t i = 0; i < site->argument_count; i++)
		if (site_fetches_string(site, i))
			strings += site->arguments[i].type.array_length ?: 1;
	return strings > 1;
}

bool event_name_is_valid(const char *name)
{
	size_t length = strspn(name, NAME_CHARACTERS);

	return length > 0 && length < EVENT_NAME_SIZE && !name[length] && !is_digit(name[0]);
}

bool event_name_matches(const char *group, const char *name, const char *pattern)
{
	size_t group_length = strcspn(pattern, ":/");
	char group_pattern[LONGEST_PATTERN_GROUP];

	if (!pattern[group_length])
		return fnmatch(pattern, name, 0) == 0;
	if (group_length >= sizeof(group_pattern))
		return false;
	snprintf(group_pattern, sizeof(group_pattern), "%.*s", (int)group_length, pattern);
	pattern += group_length + 1;
	return (!*group_pattern || fnmatch(group_pattern, group, 0) == 0) &&
	       (*pattern ? fnmatch(pattern, name, 0) == 0 : group_length > 0);
}

bool event_matches(const struct event *event, const char *pattern)
{
	const char *shown = strchr(event->sites[0].name, ':');

	return event_name_matches(event->group, event->name, pattern) ||
	       (shown && event_name_matches(event->group, shown + 1, pattern));
}

bool event_matches_any(const struct event *event, const char *const *patterns, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (event_matches(event, patterns[i]))
			return true;
	return count == 0;
}

bool event_has_target(const struct event *event, const struct target_id *target)
{
	for (size_t i = 0; i < event->target_count; i++)
		if (target_id_equal(&event->targets[i], target))
			return true;
	return false;
}
