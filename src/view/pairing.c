#include "view/pairing.h"

#include "view/record_copy.h"

/* How far a return looks for its entry among calls that it cannot tell to be over. */
#define SEARCH_LIMIT 256

/* Threads with no open call are kept, so that a call costs no allocation, but not without end. */
#define IDLE_THREAD_LIMIT 4096

/* Where a hit is on its thread's stack: the same at both ends of a call, lower for deeper ones. */
struct level {
	bool known;
	int64_t value;
};

struct thread_key {
	uint64_t id;	    /* the thread's, or for a goroutine its process's */
	uint64_t goroutine; /* or 0 */
};

struct thread_calls {
	struct thread_key key;
	struct open_call *innermost;
};

struct open_call {
	struct call call;
	struct record_copy entry;
	struct level level;
	bool return_is_due; /* another call in its frame has returned */
	struct thread_calls *thread;
	struct open_call *child, *older, *newer;
};

static struct open_call *parent_of(const struct open_call *open)
{
	return (struct open_call *)open->call.parent;
}

/* False if the hit does not say whose it is. */
static bool locate(const struct record *record, struct thread_key *key, struct level *level)
{
	const struct site *site = record->hit.site;
	uint64_t frame = 0;
	pid_t id = record->task.tid;

	for (size_t i = 0; i < site->argument_count; i++) {
		const struct argument *argument = &site->arguments[i];
		const struct value *value = &record->hit.values[i];

		if (argument->purpose == ARGUMENT_FRAME && value->present) {
			frame += value->number + (uint64_t)argument->bias;
			level->known = true;
		} else if (argument->purpose == ARGUMENT_STACK_TOP && value->present) {
			frame -= value->number;
		} else if (argument->purpose == ARGUMENT_GOROUTINE && value->present) {
			key->goroutine = value->number;
			id = record->task.pid;
		}
	}
	key->id = (uint64_t)id;
	level->value = (int64_t)frame;
	/* A goroutine changes threads, so its thread says nothing. */
	return id != PID_UNKNOWN && (key->goroutine || site->convention == CONVENTION_C);
}

static void forget_idle_threads(struct pairing *pairing)
{
	struct thread_calls *next = map_next(&pairing->threads, NULL);

	while (next) {
		struct thread_calls *thread = next;

		next = map_next(&pairing->threads, thread);
		if (!thread->innermost)
			map_remove(&pairing->threads, thread);
	}
}

static struct thread_calls *find_thread(struct pairing *pairing, const struct thread_key *key)
{
	struct thread_calls *thread = pairing->last_thread;

	if (thread && thread->key.id == key->id && thread->key.goroutine == key->goroutine)
		return thread;
	if (pairing->threads.count > 2 * pairing->open_count + IDLE_THREAD_LIMIT)
		forget_idle_threads(pairing);
	thread = map_insert(&pairing->threads, key, sizeof(*key), sizeof(*thread), NULL);
	if (thread)
		thread->key = *key;
	return pairing->last_thread = thread;
}

static void release(struct pairing *pairing, struct open_call *open)
{
	struct open_call *parent = parent_of(open);

	if (parent)
		parent->child = open->child;
	if (open->child)
		open->child->call.parent = open->call.parent;
	else
		open->thread->innermost = parent;
	*(open->older ? &open->older->newer : &pairing->oldest) = open->newer;
	*(open->newer ? &open->newer->older : &pairing->newest) = open->older;
	pairing->open_count--;
	open->older = pairing->spare;
	pairing->spare = open;
}

static struct sighting *end_at(struct call *call, const struct place *place)
{
	return site_is_return(place->site) ? &call->exit : &call->entry;
}

/* `other_end` is NULL for a call that is given up. */
static struct error *close_call(struct pairing *pairing, struct open_call *open,
				const struct sighting *other_end)
{
	if (other_end)
		*end_at(&open->call, other_end->place) = *other_end;

	struct error *error = pairing->deliver(pairing->context, &open->call);

	release(pairing, open);
	return error;
}

static void free_spare(struct pairing *pairing)
{
	struct open_call *spare = pairing->spare;

	pairing->spare = spare->older;
	pairing->bytes -= sizeof(*spare) + spare->entry.capacity;
	record_copy_clear(&spare->entry);
	free(spare);
}

static struct error *make_room(struct pairing *pairing)
{
	if (pairing->open_count >= PAIRING_MAX_OPEN_CALLS)
		TRY(close_call(pairing, pairing->oldest, NULL));
	while (pairing->bytes > PAIRING_MAX_BYTES) {
		if (!pairing->spare)
			TRY(close_call(pairing, pairing->oldest, NULL));
		free_spare(pairing);
	}
	if (!pairing->spare) {
		TRY_ALLOC(pairing->spare = calloc(1, sizeof(*pairing->spare)));
		pairing->bytes += sizeof(*pairing->spare);
	}
	return NULL;
}

static struct error *open_call(struct pairing *pairing, struct thread_calls *thread,
			       const struct sighting *entry, struct level level)
{
	TRY(make_room(pairing));

	struct open_call *open = pairing->spare, *parent = thread->innermost;
	size_t capacity = open->entry.capacity;

	TRY_ALLOC(record_copy_set(&open->entry, entry->record, pairing->keeps_stacks));
	pairing->bytes += open->entry.capacity - capacity;
	pairing->spare = open->older;
	open->call = (struct call){ .parent = (struct call *)parent,
				    .goroutine = thread->key.goroutine,
				    .depth = parent ? parent->call.depth + 1 : 0 };
	*end_at(&open->call, entry->place) = (struct sighting){ entry->place, &open->entry.record };
	open->level = level;
	open->return_is_due = false;
	open->thread = thread;
	open->child = open->newer = NULL;
	open->older = pairing->newest;
	*(open->older ? &open->older->newer : &pairing->oldest) = open;
	pairing->newest = thread->innermost = open;
	if (parent)
		parent->child = open;
	pairing->open_count++;
	return NULL;
}

/* Whether a hit shows that the thread left a call unseen, by an exception or a longjmp. */
static bool is_over(const struct open_call *open, const struct sighting *hit, struct level level)
{
	const struct place *place = open->call.entry.place;

	if (!place)
		return true;
	if (!open->level.known || !level.known || open->level.value > level.value)
		return false;
	if (open->level.value < level.value)
		return true;
	if (site_is_return(hit->place->site))
		return false;
	if (open->return_is_due || place->probe == hit->place->probe)
		return true;
	/*
	 * As the kernel sees it, a function that makes a tail call returns with its callee. And two
	 * probes on one function both see each call.
	 */
	return !place->function->has_kernel_return && place->function != hit->place->function;
}

static struct open_call *find_entry(const struct thread_calls *thread, const struct sighting *exit,
				    struct level level)
{
	struct open_call *open = thread->innermost;

	for (size_t steps = 0; open && steps < SEARCH_LIMIT; steps++, open = parent_of(open)) {
		bool comparable = open->level.known && level.known;

		if (comparable && open->level.value > level.value)
			break;
		if (open->call.entry.place->function == exit->place->function &&
		    (!comparable || open->level.value == level.value))
			return open;
	}
	return NULL;
}

static struct error *deliver_alone(struct pairing *pairing, const struct sighting *hit,
				   struct open_call *parent)
{
	struct call call = { .parent = (struct call *)parent,
			     .depth = parent ? parent->call.depth + 1 : 0 };

	*end_at(&call, hit->place) = *hit;
	return pairing->deliver(pairing->context, &call);
}

/* An entry and a return on one instruction fire in either order. */
static bool may_precede_entry(const struct place *exit)
{
	return exit->site->role != SITE_KERNEL_RETURN &&
	       exit->site->address == exit->function->entry->site->address;
}

static bool awaits_entry(const struct open_call *open, const struct place *place)
{
	return open && !open->call.entry.record && !site_is_return(place->site) &&
	       open->call.exit.place->function == place->function;
}

struct error *pairing_add(struct pairing *pairing, const struct sighting *hit)
{
	struct thread_key key = {};
	struct level level = {};

	if (!locate(hit->record, &key, &level))
		return deliver_alone(pairing, hit, NULL);

	struct thread_calls *thread = find_thread(pairing, &key);

	TRY_ALLOC(thread);
	if (!place_pairs(hit->place))
		return deliver_alone(pairing, hit, thread->innermost);
	if (awaits_entry(thread->innermost, hit->place))
		return close_call(pairing, thread->innermost, hit);
	while (thread->innermost && is_over(thread->innermost, hit, level))
		TRY(close_call(pairing, thread->innermost, NULL));
	if (!site_is_return(hit->place->site))
		return open_call(pairing, thread, hit, level);

	struct open_call *open = find_entry(thread, hit, level);

	if (open) {
		struct open_call *outer = parent_of(open);

		if (outer && outer->level.value == open->level.value)
			outer->return_is_due = true;
		return close_call(pairing, open, hit);
	}
	if (may_precede_entry(hit->place))
		return open_call(pairing, thread, hit, level);
	return deliver_alone(pairing, hit, thread->innermost);
}

struct error *pairing_end_thread(struct pairing *pairing, pid_t tid)
{
	struct thread_key key = { .id = (uint64_t)tid };
	struct thread_calls *thread = map_find(&pairing->threads, &key, sizeof(key));

	while (thread && thread->innermost)
		TRY(close_call(pairing, thread->innermost, NULL));
	return NULL;
}

struct error *pairing_end_all(struct pairing *pairing)
{
	while (pairing->newest)
		TRY(close_call(pairing, pairing->newest, NULL));
	return NULL;
}

void pairing_clear(struct pairing *pairing)
{
	while (pairing->newest)
		release(pairing, pairing->newest);
	while (pairing->spare)
		free_spare(pairing);
	map_clear(&pairing->threads);
	pairing->last_thread = NULL;
}
