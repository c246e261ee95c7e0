/*
 * Makes two calls in a row that each change CPU, among many that do not. When the busy CPU's ring
 * overflows, the other is left with the entry of the first call and the return of the second.
 */
#include <sched.h>
#include <stdlib.h>

#define STAY (-1)
#define CALLS_TO_OVERFLOW 2000

static void pin(int cpu)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(cpu, &one);
	if (sched_setaffinity(0, sizeof(one), &one))
		abort();
}

__attribute__((noipa)) long work(long number, int cpu)
{
	if (cpu != STAY)
		pin(cpu);
	return number * 2;
}

int main(void)
{
	int busy = sched_getcpu(), quiet = busy;
	long number = 0;
	cpu_set_t allowed;

	sched_getaffinity(0, sizeof(allowed), &allowed);
	do
		quiet = (quiet + 1) % CPU_SETSIZE;
	while (!CPU_ISSET(quiet, &allowed));

	for (int round = 0; round < 3; round++) {
		pin(busy);
		for (int i = 0; i < CALLS_TO_OVERFLOW; i++)
			work(++number, STAY);
		pin(quiet);
		work(++number, busy);
		work(++number, quiet);
	}
	return 0;
}
