#include "kernel/perf_ring.h"

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

struct error *perf_ring_open(struct perf_ring *ring, int cpu, uint64_t size, uint32_t wake_after)
{
	/* An idle event of our own holds the ring, so that it outlives any thread of the target. */
	struct perf_event_attr attr = perf_attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
	size_t page = sysconf(_SC_PAGESIZE);
	AUTO_CLOSE int fd = -1;
	void *memory;

	attr.disabled = 1;
	attr.watermark = 1;
	attr.wakeup_watermark = wake_after;
	TRY(perf_open(&attr, getpid(), cpu, PERF_NO_RING, &fd));
	memory = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (memory == MAP_FAILED && (errno == EPERM || errno == ENOMEM))
		return error_hint(error_new(ERROR_BUSY,
					    "there is too little locked memory left for "
					    "perf's rings"),
				  "raise ulimit -l or kernel.perf_event_mlock_kb, or use --engine "
				  "tracefs");
	if (memory == MAP_FAILED)
		return error_errno(errno, "cannot map a perf ring");
	*ring = (struct perf_ring){ take_fd(&fd), cpu, memory, (uint8_t *)memory + page, size };
	return NULL;
}

void perf_ring_close(struct perf_ring *ring)
{
	if (!ring->control)
		return;
	munmap(ring->control, ring->data + ring->size - (const uint8_t *)ring->control);
	close(ring->fd);
	*ring = (struct perf_ring){};
}

void perf_ring_pause(const struct perf_ring *ring)
{
	ioctl(ring->fd, PERF_EVENT_IOC_PAUSE_OUTPUT, 1);
}

const struct perf_event_header *perf_ring_record(const struct perf_ring *ring, uint64_t position,
						 struct perf_scratch *scratch)
{
	/* Records are multiples of 8 bytes, so a header is never split. */
	size_t offset = position & (ring->size - 1), before_end = ring->size - offset;
	const struct perf_event_header *header = (const void *)(ring->data + offset);

	if (header->size <= before_end)
		return header;
	memcpy(scratch->bytes, header, before_end);
	memcpy(scratch->bytes + before_end, ring->data, header->size - before_end);
	return (const void *)scratch->bytes;
}
