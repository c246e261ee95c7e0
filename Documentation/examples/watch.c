/* Prints the calls of a function in a process, until the process ends: watch PID FILE SPEC */
#include <inttypes.h>
#include <nsprobe.h>
#include <stdio.h>
#include <stdlib.h>

static void check(struct nsprobe_error *error)
{
	if (!error)
		return;
	fprintf(stderr, "watch: %s\n", nsprobe_error_message(error));
	nsprobe_error_free(error);
	exit(1);
}

static void print_message(void *context, enum nsprobe_level level, const char *text)
{
	if (level == NSPROBE_WARNING)
		fprintf(context, "watch: %s\n", text);
}

static void print_event(void *context, const struct nsprobe_event *event)
{
	fprintf(context, "%" PRId32 " %s", event->pid, event->site->event);
	for (size_t i = 0; i < event->argument_count; i++) {
		const struct nsprobe_value *value = event->arguments[i];

		if (value->kind == NSPROBE_UNSIGNED)
			fprintf(context, " %s=%" PRIu64, value->name, value->number);
		else if (value->kind == NSPROBE_SIGNED)
			fprintf(context, " %s=%" PRId64, value->name, (int64_t)value->number);
		else if (value->kind == NSPROBE_STRING)
			fprintf(context, " %s=(%zu bytes%s)", value->name, value->length,
				value->truncated ? " of more" : "");
	}
	fputc('\n', context);
}

int main(int argc, char **argv)
{
	if (argc != 4) {
		fputs("usage: watch PID FILE SPEC\n", stderr);
		return 2;
	}

	struct nsprobe_target_options who = {
		.size = sizeof(who),
		.pid = strtoll(argv[1], NULL, 10),
		.on_message = print_message,
		.context = stderr,
	};
	struct nsprobe_resolve_options where = { .size = sizeof(where), .file = argv[2] };
	struct nsprobe_record_options how = { .size = sizeof(how),
					      .on_event = print_event,
					      .context = stdout };
	const char *spec = argv[3];
	struct nsprobe_target *target;
	struct nsprobe_probes *probes;
	struct nsprobe_recorder *recorder;
	const struct nsprobe_summary *summary;

	check(nsprobe_target_open(&who, &target));
	check(nsprobe_resolve(target, &spec, 1, &where, &probes));
	check(nsprobe_recorder_open(probes, &how, &recorder));
	fputs("recording\n", stderr);
	for (bool ended = false; !ended;)
		check(nsprobe_recorder_poll(recorder, &ended));
	check(nsprobe_recorder_finish(recorder, &summary));
	printf("%" PRIu64 " events, %" PRIu64 " lost\n", summary->events, summary->lost);

	nsprobe_recorder_close(recorder);
	nsprobe_probes_close(probes);
	nsprobe_target_close(target);
	return 0;
}
