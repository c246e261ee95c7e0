/* Functions that GCC splits, clones and duplicates. Each is called a known number of times. */
#include "shapes.h"

#define REPORT(value)                                                                              \
	do {                                                                                       \
		consume(value);                                                                    \
		consume(-(value));                                                                 \
	} while (0)

#define DEFINE_STEP(name)                                                                          \
	static inline void name(long value)                                                        \
	{                                                                                          \
		consume(value);                                                                    \
		consume(value + 1);                                                                \
	}

DEFINE_STEP(from_macro)

static inline void unrolled(long value)
{
	consume(value); /* unrolled body */
}

static inline long recursive(long depth)
{
	if (!depth)
		return 0;
	consume(depth);
	return opaque(recursive(depth - 1));
}

/* Its head is inlined, and its tail becomes split.part.0. */
void split(long value)
{
	if (__builtin_expect(value % 2 == 0, 1))
		return;
	REPORT(value * 3);
	REPORT(value * 5);
	REPORT(value * 7);
	REPORT(value * 11);
	REPORT(value * 13);
	REPORT(value * 17);
}

/* Its clone loses two parameters, so the third arrives in the first register. */
static NOINLINE void cloned(long unused, long fixed, long value)
{
	(void)unused;
	consume(fixed + value);
}

NOINLINE void drive(long count)
{
#pragma GCC unroll 4
	for (long i = 0; i < 4; i++)
		unrolled(i);
	for (long i = 0; i < count; i = opaque(i + 1)) {
		split(i);
		REPORT(i); /* macro line */
		from_macro(i);
	}
	cloned(opaque(1), 40, opaque(2));
	cloned(opaque(3), 40, opaque(4));
	consume(recursive(count));
}

int main(void)
{
	void (*volatile pointer)(long) = split;

	drive(opaque(6));
	pointer(101);
	pointer(102);
	return 0;
}
