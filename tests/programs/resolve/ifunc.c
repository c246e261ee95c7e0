/* Calls an IFUNC of its own and two of libc's: once at the start, and again for each input line. */
#include <string.h>
#include <unistd.h>

static volatile int use_fast = 1;
static volatile size_t sink;

__attribute__((noipa)) static int pick_slow(int number)
{
	return number + 1;
}

__attribute__((noipa)) static int pick_fast(int number)
{
	return number + 2;
}

__attribute__((used)) static int (*choose(void))(int)
{
	return use_fast ? pick_fast : pick_slow;
}

int pick(int number) __attribute__((ifunc("choose")));

static void call_each(void)
{
	static char copy[4321], original[sizeof(copy)] = "measure me";
	const char *volatile text = original;
	volatile size_t size = sizeof(copy);

	sink = pick(5) + strlen(text);
	memcpy(copy, text, size); // NOLINT(bugprone-not-null-terminated-result)
	sink = copy[size - 1] + write(STDOUT_FILENO, "called\n", 7);
}

int main(void)
{
	char byte;

	do
		call_each();
	while (read(STDIN_FILENO, &byte, 1) == 1 && byte == '\n');
	return 0;
}
