/* tight_loop N: calls work() N times. It starts with an instruction that every kernel emulates. */
#include <stdlib.h>

__attribute__((noinline)) long work(long number)
{
	__asm__ volatile("nop" : "+r"(number));
	return number;
}

int main(int argc, char **argv)
{
	long count = argc > 1 ? strtol(argv[1], NULL, 10) : 0;

	for (long i = 0; i < count; i++)
		work(i);
	return 0;
}
