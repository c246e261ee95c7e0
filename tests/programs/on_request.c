/* Calls work() as often as its argument says; with none, as often as each line of stdin says. */
#include <stdio.h>
#include <stdlib.h>

#ifndef FACTOR
#define FACTOR 2
#endif

long calls;

__attribute__((noinline)) long work(long number, const char *text)
{
	__asm__ volatile("" : : "r"(text) : "memory");
	calls++;
	return number * FACTOR;
}

__attribute__((noinline)) long work_1(long number)
{
	__asm__ volatile("" : : : "memory");
	return number + 1;
}

static void run(long count)
{
	long sum = 0;

	for (long i = 1; i <= count; i++)
		sum += work(i, "hello");
	printf("did %ld: %ld\n", count, work_1(sum) - 1);
	fflush(stdout);
}

int main(int argc, char **argv)
{
	char line[32];

	if (argc > 1)
		run(strtol(argv[1], NULL, 10));
	else
		while (fgets(line, sizeof(line), stdin))
			run(strtol(line, NULL, 10));
	return 0;
}
