/* One CPU's ring of perf records, which any number of events can write to. */
#pragma once

#include "kernel/perf_event.h"

#define PERF_RECORD_LIMIT 65536 /* a record's size has 16 bits */

/* Positions count bytes from the start, and never wrap. */
struct perf_ring {
	int fd, cpu;
	struct perf_event_mmap_page *control;
	const uint8_t *data;
	uint64_t size;
};

/* Room for a record that goes round the ring's end. */
struct perf_scratch {
	_Alignas(uint64_t) uint8_t bytes[PERF_RECORD_LIMIT];
};

/*
 * `size` is a power of two. `fd` is readable each time that `wake_after` more bytes have been
 * written. The limit on locked memory gives ERROR_BUSY.
 */
MUST_CHECK struct error *perf_ring_open(struct perf_ring *ring, int cpu, uint64_t size,
					uint32_t wake_after);
void perf_ring_close(struct perf_ring *ring);

/* Nothing more is written. */
void perf_ring_pause(const struct perf_ring *ring);

static inline uint64_t perf_ring_head(const struct perf_ring *ring)
{
	return __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

/* Lets the kernel overwrite all that is before the position. */
static inline void perf_ring_release(const struct perf_ring *ring, uint64_t position)
{
	__atomic_store_n(&ring->control->data_tail, position, __ATOMIC_RELEASE);
}

/* The record at a position before the head, in one piece. */
const struct perf_event_header *perf_ring_record(const struct perf_ring *ring, uint64_t position,
						 struct perf_scratch *scratch);
