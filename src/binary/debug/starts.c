#include "binary/debug/starts.h"

struct pending {
	VECTOR_OF(const struct flow_step *);
};

static bool span_holds(const struct line_span *span, const char *file, unsigned int line)
{
	return span->file == file && span->first <= line && line <= span->last;
}

/* The state after the statements that are marked at the address, before `view`. */
static unsigned int pass_markers(struct starts *starts, unsigned int state, uint64_t address,
				 uint32_t view)
{
	struct line_table *table = starts->body->table;
	const struct line_sequence *sequence = line_table_sequence_at(table, address);

	if (!sequence || !state)
		return state;

	const struct line_row *end = table->rows.items + sequence->first + sequence->count;

	for (const struct line_row *row = line_table_row_from(table, sequence, address);
	     row < end && row->address == address && row->view < view &&
	     debug_step(starts->body->info);
	     row++) {
		const char *file = row->is_statement
					   ? debug_file_name(starts->body->info, table, row->file)
					   : NULL;

		if (file && span_holds(&starts->inside, file, row->line))
			state = ARRIVES_FROM_INSIDE;
		else if (file && span_holds(&starts->before, file, row->line))
			state = ARRIVES_FROM_BEFORE;
	}
	return state;
}

static void arrive(struct starts *starts, uint64_t address, unsigned int state,
		   struct pending *pending)
{
	const struct flow *flow = &starts->body->flow;
	const struct flow_step *step = flow_step_at(flow, address);
	uint8_t *arrival = step ? &starts->arrivals[step - flow->steps.items] : NULL;

	if (arrival && state & ~*arrival) {
		*arrival |= state;
		debug_try_alloc(starts->body->info, vector_push(pending, step));
	}
}

static void spread(struct starts *starts)
{
	AUTO_VECTOR struct pending pending = {};
	const struct flow *flow = &starts->body->flow;

	arrive(starts, flow->entry, ARRIVES_FROM_BEFORE, &pending);
	while (pending.count && debug_step(starts->body->info)) {
		const struct flow_step *step = pending.items[--pending.count];
		uint64_t address = step->instruction.address;
		unsigned int state = pass_markers(
			starts, starts->arrivals[step - flow->steps.items], address, VIEW_LAST);

		if (step->falls_through)
			arrive(starts, instruction_end(&step->instruction), state, &pending);
		if (instruction_is_direct_jump(&step->instruction))
			arrive(starts, step->instruction.target, state, &pending);
		if (step->landing_pad)
			arrive(starts, step->landing_pad, state, &pending);
		for (size_t i = flow_edges_from(flow, address);
		     i < flow->edges.count && flow->edges.items[i].from == address; i++)
			arrive(starts, flow->edges.items[i].to, state, &pending);
	}
}

unsigned int starts_arrival(struct starts *starts, uint64_t address, uint32_t view)
{
	const struct flow *flow = body_flow(starts->body);
	const struct flow_step *step = flow ? flow_step_at(flow, address) : NULL;

	if (!step)
		return 0;
	if (!starts->arrivals) {
		starts->arrivals = calloc(flow->steps.count, 1);
		if (!debug_try_alloc(starts->body->info, starts->arrivals))
			return 0;
		spread(starts);
	}
	return pass_markers(starts, starts->arrivals[step - flow->steps.items], address, view);
}

void starts_clear(struct starts *starts)
{
	free(starts->arrivals);
}
