#include "api/api.h"
#include "base/clock.h"

/* Reading the maps costs far more than naming an address, and callers name many in a row. */
#define MAPS_LIFETIME (10 * NS_PER_MS)

static struct error *refresh_maps(struct nsprobe_target *handle, uint64_t address)
{
	uint64_t now = monotonic_ns();

	if (now - handle->maps_time < MAPS_LIFETIME && maps_find(&handle->maps, address))
		return NULL;
	handle->maps_time = 0;
	TRY(target_maps(handle->target, &handle->maps));
	handle->maps_time = now;
	return NULL;
}

static struct error *symbolize(struct nsprobe_target *handle, uint64_t address,
			       const struct nsprobe_symbol **out)
{
	struct symbolizer_options options = { .notifier = &handle->notifier };
	struct address_location location;
	struct address_name name;

	*out = NULL;
	if (!handle->symbolizer)
		TRY(symbolizer_new(&options, &handle->symbolizer));
	TRY(refresh_maps(handle, address));
	TRY(symbolizer_locate(handle->symbolizer, handle->target, &handle->maps, address,
			      &location));
	if (location.problem)
		return error_new(ERROR_FAILED, "%s", location.problem);
	TRY(symbolizer_name(handle->symbolizer, &location, NAME_WITH_SOURCE, &name));

	/* The outermost frame, so that the line is one of `function`. */
	struct source_frame frame =
		name.frame_count ? name.frames[name.frame_count - 1] : (struct source_frame){};

	handle->symbol = (struct nsprobe_symbol){
		.file = location.file,
		.function = name.function,
		.source = frame.source,
		.file_offset = location.has_file_offset ? location.file_offset : 0,
		.elf_address = location.has_elf_address ? location.elf_address : 0,
		.offset = name.offset,
		.line = frame.line,
	};
	*out = &handle->symbol;
	return NULL;
}

struct nsprobe_error *nsprobe_symbolize(struct nsprobe_target *target, uint64_t address,
					const struct nsprobe_symbol **symbol)
{
	return publish_error(symbolize(target, address, symbol));
}
