/* Control flow as compilers make it. Calls each shape with 0 to 11, and prints NAME N RESULT. */
#include <stdio.h>
#include <stdlib.h>

#ifdef WITH_MARKER
#include <sys/sdt.h>
#else
#define DTRACE_PROBE1(provider, name, value)
#endif

#define SHAPE __attribute__((noinline, used)) int
#define CASE(n, value)                                                                             \
	case n:                                                                                    \
		noise += (value);                                                                  \
		noise ^= 3 * (n);                                                                  \
		break

static volatile int noise;

__attribute__((noinline, cold)) static void rarely(int n)
{
	noise += n;
}

__attribute__((noinline, noreturn)) static void give_up(int n)
{
	exit(n);
}

static SHAPE shape_switch(int n)
{
	switch (n) {
		CASE(0, 7);
		CASE(1, noise);
		CASE(2, n * noise);
		CASE(3, -noise);
		CASE(4, 90);
		CASE(6, noise >> 1);
	case 7:
		rarely(n);
		return -7;
	default:
		return -1;
	}
	return noise & 0xff;
}

static SHAPE shape_switch_in_loop(int n)
{
	for (int i = 0; i < n; i++) {
		switch (shape_switch(i) & 7) {
			CASE(0, 7);
			CASE(1, noise);
			CASE(2, i * noise);
			CASE(3, -noise);
			CASE(4, 90);
			CASE(5, noise >> 1);
			CASE(6, i);
		default:
			return i;
		}
		if (n > 100)
			give_up(n);
	}
	return noise & 0xff;
}

static SHAPE shape_unchecked_switch(int n)
{
	noise = n % 6;
	switch (noise) {
		CASE(0, 7);
		CASE(1, noise);
		CASE(2, n * noise);
		CASE(3, -noise);
		CASE(4, 90);
	case 5:
		return 55;
	default:
		__builtin_unreachable();
	}
	return noise & 0xff;
}

static SHAPE shape_computed_goto(int n)
{
	static const void *const steps[] = { &&halve, &&triple, &&stop };

	goto *steps[n % 3];
halve:
	n = n / 2 + 1;
	noise++;
	goto *steps[n == 3 ? 2 : 1];
triple:
	return 3 * n + (noise & 1);
stop:
	return -n;
}

static SHAPE shape_cold(int n)
{
	if (n % 5 == 4) {
		rarely(n);
		rarely(noise);
		return 400 + n;
	}
	DTRACE_PROBE1(shapes, warm, n);
	return shape_switch(n) + 1;
}

int main(void)
{
	static const struct {
		const char *name;
		int (*call)(int n);
	} shapes[] = {
		{ "shape_switch_in_loop", shape_switch_in_loop },
		{ "shape_unchecked_switch", shape_unchecked_switch },
		{ "shape_computed_goto", shape_computed_goto },
		{ "shape_cold", shape_cold },
	};

	for (size_t i = 0; i < sizeof(shapes) / sizeof(shapes[0]); i++) {
		for (int n = 0; n < 12; n++)
			printf("%s %d %d\n", shapes[i].name, n, shapes[i].call(n));
	}
	return 0;
}
