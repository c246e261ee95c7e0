// Leaves frames in every way but returning. Each mode prints what it saw, which tracing must not
// change.
#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <pthread.h>
#include <stdexcept>
#include <ucontext.h>

#define PROBED extern "C" __attribute__((noipa))

extern "C" int visit(int n, int (*callback)(int n));
extern "C" int measure(const char *text);

static int destroyed;

struct guard {
	~guard()
	{
		destroyed++;
	}
};

PROBED int thrower(int n)
{
	if (n % 3 == 0)
		throw std::runtime_error("a multiple of three");
	return n;
}

PROBED int cleaner(int n)
{
	const guard held;

	return visit(n, thrower) + 1000;
}

PROBED int catcher(int n)
{
	try {
		return cleaner(n);
	} catch (const std::runtime_error &) {
		return -n;
	}
}

static int compare_and_throw(const void *, const void *)
{
	return thrower(0);
}

static void throw_through_qsort()
{
	int pair[] = { 2, 1 };

	try {
		qsort(pair, 2, sizeof(pair[0]), compare_and_throw);
	} catch (const std::runtime_error &) {
		puts("caught");
	}
	qsort(pair, 1, sizeof(pair[0]), compare_and_throw);
}

static ucontext_t scheduler, coroutines[2];

PROBED int yielder(int n)
{
	swapcontext(&coroutines[n], &scheduler);
	return 50 + n;
}

static void run_coroutine(int n)
{
	printf("%d\n", yielder(n));
}

// The two calls return in the order in which they began, not the reverse.
static void interleave()
{
	static char stacks[2][1 << 16];

	for (int n = 0; n < 2; n++) {
		getcontext(&coroutines[n]);
		coroutines[n].uc_stack = { stacks[n], 0, sizeof(stacks[n]) };
		coroutines[n].uc_link = &scheduler;
		makecontext(&coroutines[n], reinterpret_cast<void (*)()>(run_coroutine), 1, n);
	}
	for (int turn = 0; turn < 4; turn++)
		swapcontext(&scheduler, &coroutines[turn % 2]);
}

PROBED int canceller(int n)
{
	if (n)
		pthread_cancel(pthread_self());
	pthread_testcancel();
	return 5;
}

static void *run_thread(void *)
{
	const guard held;

	canceller(0);
	canceller(1);
	return nullptr;
}

static void return_twice()
{
	static jmp_buf again;

	if (setjmp(again) == 0)
		longjmp(again, 9);
	puts("back");
}

int main(int count, char **words)
{
	pthread_t thread;
	const char *mode = count > 1 ? words[1] : "";

	if (strcmp(mode, "throw") == 0) {
		for (int n = 1; n <= 6; n++)
			printf("%d\n", catcher(n));
	} else if (strcmp(mode, "qsort") == 0) {
		throw_through_qsort();
	} else if (strcmp(mode, "coroutines") == 0) {
		interleave();
	} else if (strcmp(mode, "cancel") == 0) {
		pthread_create(&thread, nullptr, run_thread, nullptr);
		pthread_join(thread, nullptr);
	} else if (strcmp(mode, "setjmp") == 0) {
		return_twice();
	}
	printf("%d destroyed, %d\n", destroyed, measure(mode));
	return 0;
}
