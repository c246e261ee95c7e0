#include "shapes.h"

struct secret {
	long padding;
	int code;
};

volatile long sink;
int shared_total = 1234;
static int same_name = 2;

void consume(long value)
{
	sink = value;
}

void consume_pointer(const void *pointer)
{
	sink = (long)pointer + same_name++;
}

long opaque(long value)
{
	sink = value;
	return sink;
}

struct secret *find_secret(void)
{
	static struct secret secret = { .code = 77 };

	sink = twice((int)opaque(50));
	return &secret;
}

int total(void)
{
	return shared_total;
}
