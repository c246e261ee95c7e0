/* A line for each hit. What does not change from one to the next is rendered once and copied. */
#include "view/view.h"

#define TASK_CACHE_SIZE 64

/* The part of a line that depends only on the CPU and the task. */
struct rendered_task {
	unsigned int cpu;
	struct task_identity task; /* its strings are in `names` */
	struct strbuf names, text;
};

struct span {
	size_t start, length;
};

struct lines {
	struct view view;
	struct rendered_task tasks[TASK_CACHE_SIZE];
	VECTOR(struct span) labels; /* by place, in `label_text` */
	struct strbuf label_text;
};

static bool same_text(const char *a, const char *b)
{
	return a && b ? !strcmp(a, b) : a == b;
}

static bool is_rendered(const struct rendered_task *rendered, const struct record *record)
{
	const struct task_identity *a = &rendered->task, *b = &record->task;

	return rendered->text.length && rendered->cpu == record->cpu && a->tid == b->tid &&
	       a->pid == b->pid && a->ns_pid == b->ns_pid && same_text(a->comm, b->comm) &&
	       same_text(a->container, b->container);
}

static struct error *remember_task(struct rendered_task *rendered, enum style style,
				   const struct record *record)
{
	const char *comm = record->task.comm ?: "", *container = record->task.container ?: "";

	rendered->names.length = rendered->text.length = 0;
	strbuf_add(&rendered->names, comm, strlen(comm) + 1);
	strbuf_add(&rendered->names, container, strlen(container) + 1);
	TRY(strbuf_check(&rendered->names));
	rendered->cpu = record->cpu;
	rendered->task = record->task;
	if (record->task.comm)
		rendered->task.comm = rendered->names.data;
	if (record->task.container)
		rendered->task.container = rendered->names.data + strlen(comm) + 1;
	render_cpu(&rendered->text, style, record->cpu);
	render_task(&rendered->text, style, &record->task);
	return strbuf_check(&rendered->text);
}

static void render_label(struct strbuf *out, enum style style, const struct site *site)
{
	strbuf_putc(out, style == STYLE_JSON ? ',' : ' ');
	render_probe(out, style, site->name, site->function);
	if (site->role == SITE_TAIL_CALL)
		strbuf_puts(out, style == STYLE_JSON ? ",\"tail_call\":true" : " (tail call)");
	if (style == STYLE_JSON)
		PUT_LITERAL(out, ",\"args\":{");
	else if (has_shown_arguments(site))
		strbuf_putc(out, ' ');
}

static struct error *lines_event(struct view *view, const struct stream_event *event)
{
	struct lines *lines = (struct lines *)view;

	for (size_t i = 0; i < event->event->site_count; i++) {
		struct span label = { .start = lines->label_text.length };

		render_label(&lines->label_text, view->settings->style, &event->event->sites[i]);
		label.length = lines->label_text.length - label.start;
		TRY_ALLOC(vector_push(&lines->labels, label));
	}
	return strbuf_check(&lines->label_text);
}

static struct error *lines_hit(struct view *view, const struct sighting *hit)
{
	struct lines *lines = (struct lines *)view;
	const struct record *record = hit->record;
	struct rendered_task *task =
		&lines->tasks[(unsigned int)record->task.tid % TASK_CACHE_SIZE];
	const struct span *label = &lines->labels.items[hit->place->index];
	enum style style = view->settings->style;
	struct strbuf *out = &view->outlet->text;

	if (!is_rendered(task, record))
		TRY(remember_task(task, style, record));
	if (style == STYLE_JSON) {
		PUT_LITERAL(out, "{\"type\":\"event\",\"ts\":");
		strbuf_unsigned(out, record->time);
	} else {
		render_time(out, record->time);
	}
	strbuf_add(out, task->text.data, task->text.length);
	strbuf_add(out, lines->label_text.data + label->start, label->length);
	render_arguments(out, style, &record->hit, style == STYLE_JSON ? "," : " ");
	strbuf_putc(out, style == STYLE_JSON ? '}' : '\n');
	if (style == STYLE_JSON)
		render_cut_arguments(out, "truncated", &record->hit);
	if (view->settings->stack)
		render_stack(out, style, &record->hit);
	if (style == STYLE_JSON)
		PUT_LITERAL(out, "}\n");
	return NULL;
}

static void lines_clear(struct view *view)
{
	struct lines *lines = (struct lines *)view;

	for (size_t i = 0; i < TASK_CACHE_SIZE; i++) {
		strbuf_clear(&lines->tasks[i].names);
		strbuf_clear(&lines->tasks[i].text);
	}
	vector_clear(&lines->labels);
	strbuf_clear(&lines->label_text);
}

const struct view_operations view_lines = {
	.size = sizeof(struct lines),
	.event = lines_event,
	.hit = lines_hit,
	.other = view_show_loss,
	.finish = view_show_summary,
	.clear = lines_clear,
};
