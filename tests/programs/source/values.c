/* Functions whose variables have known values. Tests find lines by the comments on them. */
#include "shapes.h"

struct point origin = { -3, 4 };
const char greeting[] = "hello";
short table[4] = { 1, -2, 3, -4 };
__thread int per_thread = 9;
static int same_name = 1;

NOINLINE void scalars(signed char tiny, unsigned short small, int whole, long big, bool flag,
		      const char *text, int seventh, unsigned int eighth)
{
	consume(tiny + small + whole + big + flag + seventh + eighth);
	consume_pointer(text);
}

NOINLINE void members(struct shape *shape)
{
	consume_pointer(shape);
	consume_pointer(&same_name);
}

NOINLINE void by_value(struct point point)
{
	consume(point.x);
	consume(point.y);
}

NOINLINE void hidden(struct secret *secret)
{
	consume_pointer(secret);
}

NOINLINE long locals(long limit)
{
	long total = opaque(100);
	int stored[2] = { 6, 7 };

	consume_pointer(stored);
	for (long round = opaque(0); round < limit; round = opaque(round + 1)) {
		long square = opaque(round * round);

		total = opaque(total + square); /* in the loop */
		consume(square + round);
	}
	consume_pointer(stored); /* after the loop */
	return total;
}

NOINLINE void forgets(long early)
{
	consume(early);
	consume(1); /* early is dead */
	consume(2);
}

NOINLINE void starts_with_loop(int count)
{
	do {
		consume(count);
	} while (--count);
}

NOINLINE void uses_twice(int number)
{
	consume(twice(number)); /* first use */
	consume(twice((int)opaque(number + 1)));
}

int main(void)
{
	struct shape inner = { .label = "inner", .corners[1].y = 21 };
	struct shape outer = { "outer",	     "tagged", { { 1, 2 }, { 3, 4 }, { 5, -6 } },
			       &inner,	     9,	       -20,
			       0x123456789a, { -2 },   { { 1, 2, 3 }, { 4, 5, 6 } },
			       RED,	     true };

	scalars((signed char)opaque(-8), opaque(65000), (int)opaque(-70000), opaque(-2000000000),
		opaque(1), greeting + opaque(1), (int)opaque(-7), opaque(8));
	members(&outer);
	by_value((struct point){ (int)opaque(-11), (int)opaque(-12) });
	hidden(find_secret());
	consume(locals(opaque(3)));
	forgets(opaque(31));
	starts_with_loop((int)opaque(4));
	uses_twice((int)opaque(10));
	consume(per_thread);
	return 0;
}
