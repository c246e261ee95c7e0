/* The sink in front of every view. */
#include "base/clock.h"
#include "view/view.h"

#define NOTABLE_WAIT (100 * NS_PER_MS)

struct pipeline {
	struct sink sink;
	struct view_settings settings;
	struct catalog catalog;
	struct outlet outlet;
	struct view *view;
	const struct view_operations *operations;
};

static struct error *pipeline_event(struct sink *sink, const struct stream_event *event)
{
	struct pipeline *pipeline = (struct pipeline *)sink;

	TRY(catalog_add(&pipeline->catalog, event));
	return pipeline->operations->event ? pipeline->operations->event(pipeline->view, event)
					   : NULL;
}

static struct error *pipeline_record(struct sink *sink, const struct record *record)
{
	struct pipeline *pipeline = (struct pipeline *)sink;

	if (record->type == RECORD_HIT) {
		struct sighting hit = { catalog_find(&pipeline->catalog, &record->hit), record };

		TRY(pipeline->operations->hit(pipeline->view, &hit));
	} else if (pipeline->operations->other) {
		TRY(pipeline->operations->other(pipeline->view, record));
	}
	return outlet_flush_if_full(&pipeline->outlet);
}

static struct error *pipeline_progress(struct sink *sink, uint64_t time)
{
	(void)time;
	return outlet_flush(&((struct pipeline *)sink)->outlet);
}

static struct error *pipeline_finish(struct sink *sink, const struct summary *summary)
{
	struct pipeline *pipeline = (struct pipeline *)sink;

	if (pipeline->settings.live && summary->lost && pipeline->outlet.waited >= NOTABLE_WAIT)
		notify(pipeline->settings.notifier, NOTICE_INFO,
		       "%s was slow: writing took %.1f s, during which events were not read; "
		       "-o FILE keeps up better",
		       pipeline->outlet.file.name,
		       (double)pipeline->outlet.waited / (double)NS_PER_SECOND);
	TRY(pipeline->operations->finish(pipeline->view, summary));
	return outlet_flush(&pipeline->outlet);
}

static void pipeline_destroy(struct sink *sink)
{
	struct pipeline *pipeline = (struct pipeline *)sink;

	if (pipeline->view && pipeline->operations->clear)
		pipeline->operations->clear(pipeline->view);
	free(pipeline->view);
	outlet_close(&pipeline->outlet);
	catalog_clear(&pipeline->catalog);
	free(pipeline);
}

static const struct sink_operations pipeline_operations = {
	.event = pipeline_event,
	.record = pipeline_record,
	.progress = pipeline_progress,
	.finish = pipeline_finish,
	.destroy = pipeline_destroy,
};

struct error *pipeline_open(const struct view_operations *operations,
			    const struct view_settings *settings, struct sink **out)
{
	struct pipeline *pipeline = malloc(sizeof(*pipeline));

	TRY_ALLOC(pipeline);
	*pipeline = (struct pipeline){ .sink.operations = &pipeline_operations,
				       .settings = *settings,
				       .outlet.file = OUTPUT_FILE_INIT,
				       .operations = operations };

	AUTO(sink_destroy) struct sink *sink = &pipeline->sink;

	TRY_ALLOC(pipeline->view = calloc(1, operations->size));
	*pipeline->view = (struct view){ .settings = &pipeline->settings,
					 .catalog = &pipeline->catalog,
					 .outlet = &pipeline->outlet };
	TRY(output_file_open(settings->path, &pipeline->outlet.file));
	*out = TAKE(sink);
	return NULL;
}
