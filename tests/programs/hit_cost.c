/* hit_cost stepped|emulated CALLS: prints the nanoseconds of CPU time that one call takes. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static volatile long total;

__attribute__((noipa)) static long add(long n)
{
	return total += n;
}

/* At -O2 this starts with a test, which the kernel must single-step, and then a branch. */
__attribute__((noipa)) static long stepped(long n)
{
	return n < 0 ? add(n) : n;
}

/* And this with a push, which it emulates. */
__attribute__((noipa)) static long emulated(long n)
{
	return add(n) + n;
}

static double cpu_time(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return 1e9 * (double)now.tv_sec + (double)now.tv_nsec;
}

int main(int count, char **words)
{
	if (count != 3)
		return 2;
	long (*function)(long) = strcmp(words[1], "stepped") == 0 ? stepped : emulated;
	long calls = strtol(words[2], NULL, 10);
	double start = cpu_time();

	for (long n = 0; n < calls; n++)
		function(n);
	printf("%.0f\n", (cpu_time() - start) / (double)calls);
	return 0;
}
