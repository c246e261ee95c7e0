#include "binary/debug/starts.h"

bool starts_of_region(struct body *body, const struct address_ranges *region,
		      struct address_vector *out)
{
	AUTO_FREE uint8_t *inside = body_mark_steps(body, region);
	const struct flow *flow = &body->flow;
	AUTO_FREE uint8_t *arrivals = calloc(flow->steps.count + 1, 1);
	bool complete = true;

	if (!debug_try_alloc(body->info, inside && arrivals) || !body->order.count)
		return true;
	arrivals[body->order.items[0]] = ARRIVES_FROM_BEFORE;
	/* What a loop brings back to a step comes too late to count. */
	for (size_t i = 0; i < body->order.count && debug_step(body->info); i++) {
		size_t index = body->order.items[i];
		uint8_t state = arrivals[index];

		if (inside[index] && state == ARRIVES_FROM_BEFORE)
			debug_try_alloc(
				body->info,
				vector_push(out, flow->steps.items[index].instruction.address));
		if (inside[index]) {
			complete &= state != (ARRIVES_FROM_BEFORE | ARRIVES_FROM_INSIDE);
			state = ARRIVES_FROM_INSIDE;
		}
		for (struct successors next = { flow, index }; successors_next(&next);)
			arrivals[next.index] |= state;
	}
	return complete;
}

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

static void spread(struct starts *starts)
{
	struct body *body = starts->body;
	bool changed = body->order.count;

	if (changed)
		starts->arrivals[body->order.items[0]] = ARRIVES_FROM_BEFORE;
	while (changed) {
		changed = false;
		for (size_t i = 0; i < body->order.count && debug_step(body->info); i++) {
			size_t index = body->order.items[i];
			unsigned int state = pass_markers(
				starts, starts->arrivals[index],
				body->flow.steps.items[index].instruction.address, VIEW_LAST);

			for (struct successors next = { &body->flow, index };
			     successors_next(&next);) {
				changed |= (state & ~starts->arrivals[next.index]) != 0;
				starts->arrivals[next.index] |= state;
			}
		}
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
