/* One name in many places, and many names in one. Built together with copies_other.c. */
#include <stdlib.h>

int other_file(int number);

static volatile int sink;

__attribute__((noipa)) static int helper(int number)
{
	return sink += number;
}

__attribute__((noipa)) int alias_first(int number)
{
	return sink ^= number;
}

int alias_second(int number) __attribute__((alias("alias_first")));

/* Becomes scaled.constprop.0, whose first parameter is gone. */
__attribute__((noinline)) static int scaled(int factor, int number)
{
	return sink += factor * number;
}

/* The test is inlined into callers, and the rest becomes guarded.part.0. */
int guarded(int number)
{
	if (__builtin_expect(number % 2, 1))
		return 0;
	for (int i = 0; i < number; i++) {
		sink += alias_first(i) * rand_r(&(unsigned int){ i });
		sink -= alias_first(sink) / (1 + rand_r(&(unsigned int){ sink }) % 9);
		sink ^= alias_first(-i) % (1 + rand_r(&(unsigned int){ i + 1 }) % 7);
	}
	return sink;
}

__attribute__((cold, noipa)) static void complain(void)
{
	sink++;
}

/* The call to complain() goes into checked.cold. */
__attribute__((noipa)) int checked(int number)
{
	if (number % 3 == 0) {
		complain();
		sink *= number;
	}
	return sink;
}

static inline __attribute__((always_inline)) void only_inlined(int number)
{
	sink = number;
}

int (*volatile guarded_pointer)(int) = guarded;

int main(int count, char **words)
{
	(void)words;
	for (int number = count; number < count + 6; number++) {
		helper(number);
		other_file(number);
		scaled(3, number);
		guarded(number);
		guarded_pointer(number);
		checked(number);
		only_inlined(number);
	}
	return 0;
}
