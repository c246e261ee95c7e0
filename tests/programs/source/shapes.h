#pragma once

#include <stdbool.h>
#include <stdint.h>

#define NOINLINE __attribute__((noinline))

enum colour {
	RED = -1,
	GREEN = 5,
};

struct point {
	int x, y;
};

struct shape {
	const char *label;
	char tag[8];
	struct point corners[3];
	struct shape *next;
	unsigned int sides : 4;
	int tilt : 7;
	uint64_t wide : 40;
	union {
		short small;
		unsigned short bits;
	};
	int grid[2][3];
	enum colour colour;
	bool closed;
};

struct secret;

/* These are in another file, so that the optimiser knows nothing of them. */
void consume(long value);
void consume_pointer(const void *pointer);
long opaque(long value);
struct secret *find_secret(void);

static inline __attribute__((unused)) int twice(int number)
{
	consume(number); /* in twice */
	return number * 2;
}
