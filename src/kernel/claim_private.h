/* What a claim shares with its instances and its watcher. */
#pragma once

#include "kernel/claim.h"
#include "kernel/pool.h"

/* In memory that the watcher shares, so written before each thing that it tells of is done. */
struct claim_ledger {
	uint64_t id;
	unsigned int name_count;
	bool leased[POOL_LIMIT + 1];
	bool top_level_saved;
	struct saved_top_level top_level;
	bool settled; /* the run has cleared up after itself */
};

struct claim {
	struct tracefs *tracefs;
	int locks; /* -1 if the caller may not write to uprobe_events */
	pid_t watcher;
	struct claim_ledger *ledger;
};

void claim_format_name(uint64_t id, unsigned int number, char name[CLAIM_NAME_SIZE]);

/* Forks the watcher, and sets claim->watcher. */
MUST_CHECK struct error *watcher_start(struct claim *claim);
