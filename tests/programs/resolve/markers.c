/* USDT markers with several sites, a semaphore, and operands of each form. */
#define _SDT_HAS_SEMAPHORES 1
#include <stdio.h>
#include <stdlib.h>
#include <sys/sdt.h>

#define SEMAPHORE __attribute__((section(".probes"))) volatile unsigned short

SEMAPHORE app_step_semaphore, app_forms_semaphore, app_guarded_semaphore, app_indexed_semaphore;

struct totals {
	int first, second;
} totals = { 11, -12 };

int table[4] = { 5, 6, 7, 8 };

static inline __attribute__((always_inline)) void step(int number)
{
	STAP_PROBE1(app, step, number);
}

__attribute__((noinline)) void forms(signed char small, unsigned short medium, long large,
				     const struct totals *pointer, const char *text)
{
	STAP_PROBE7(app, forms, small, medium, large, -5, pointer->first, totals.second, text);
}

__attribute__((noinline)) void indexed(const int *numbers, long index)
{
	STAP_PROBE2(app, indexed, numbers[index], index);
}

int main(int count, char **words)
{
	(void)words;
	if (getenv("WAIT") && (fputs("waiting\n", stderr) == EOF || getchar() == EOF))
		return 1;
	step(count);
	step(2);
	step(-count);
	forms(-3, 65535, -2000000000, &totals, "text");
	indexed(table, count);
	if (app_guarded_semaphore)
		STAP_PROBE(app, guarded);
	return 0;
}
