/* A process, pinned, and the files as it sees them. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/notify.h"

/* How a target was named, which also sets the default scope of its probes. */
enum target_kind {
	TARGET_CALLER,	  /* none was: our own files, and every process */
	TARGET_NAMESPACE, /* --target-ns: every process in that mount namespace */
	TARGET_PROCESS,	  /* --pid: that process and its descendants */
	TARGET_CONTAINER, /* --container */
	TARGET_POD,	  /* --pod */
};

struct target_selector {
	enum target_kind kind;
	const char *text;
};

/* Plain data that tells a target from any other, also after it has gone. */
struct target_id {
	enum target_kind kind;
	char boot_id[40];
	pid_t pid; /* as the caller sees it; 0 for a namespace file that no process uses */
	uint64_t start_time;			 /* in clock ticks since boot */
	uint64_t mount_namespace, pid_namespace; /* inode numbers */
	char cgroup[512];
	char container_id[132], container_name[256]; /* empty outside a known container */
};

/* An open regular file of the target's. */
struct target_file {
	int fd;
	char *path;   /* as the target sees it, with links resolved */
	bool deleted; /* the target runs this copy, but the path no longer leads to it */
};

#define TARGET_FILE_INIT                                                                           \
	{                                                                                          \
		.fd = -1                                                                           \
	}
void target_file_close(struct target_file *file);

struct target;

MUST_CHECK struct error *target_open(const struct target_selector *selector,
				     const struct notifier *notifier, struct target **out);

/* ERROR_NOT_FOUND once it has gone. A namespace lives while any process is in it. */
MUST_CHECK struct error *target_reopen(const struct target_id *id, const struct notifier *notifier,
				       struct target **out);
void target_close(struct target *target);
DEFINE_AUTO(struct target *, target_close)

const struct target_id *target_id(const struct target *target);
bool target_id_is_alive(const struct target_id *id);

/* For messages: "container web, pid 4242"; and the options that name it: "--target-ns 4242". */
const char *target_description(const struct target *target);
const char *target_option_text(const struct target *target);

/* Opens any regular file by its path inside the target. A missing one is ERROR_NOT_FOUND. */
MUST_CHECK struct error *target_open_file(struct target *target, const char *path,
					  struct target_file *out);

/* Opens what -x names: a path, a library's name, or for NULL the target's executable. */
MUST_CHECK struct error *target_find_binary(struct target *target, const char *name,
					    struct target_file *out);

MUST_CHECK struct error *target_read_memory(struct target *target, uint64_t address, void *out,
					    size_t size);
