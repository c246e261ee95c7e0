/* Calls work() seven times. With FAR, work() is in a section that the linker can place apart. */
#include <stdio.h>

#ifdef FAR
#define PLACEMENT __attribute__((section(".far")))
#else
#define PLACEMENT
#endif

struct item {
	short id, sizes[3];
	const char *label;
};

int total = 100;
__thread int per_thread;
const char banner[] = "banner";

PLACEMENT __attribute__((noipa)) long work(long number, const char *text, const struct item *item)
{
	total += item->id + (text[0] != 'x');
	return -number;
}

int main(void)
{
	const struct item item = { 0x35, { -1, 2, 3 }, "label" };

	for (long number = 1; number <= 7; number++)
		per_thread += (int)work(number, "text", &item);
	return puts("") == EOF;
}
