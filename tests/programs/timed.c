/* Calls whose number, nesting and least duration are known. Each word is a job; see main. */
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef __clang__
#define PROBED __attribute__((noinline))
#else
#define PROBED __attribute__((noipa))
#endif

#define THREADS 4

static volatile long total;
static jmp_buf landing;

PROBED long work(long n, const char *text)
{
	total += n + (text != NULL);
	return 2 * n;
}

/* Ends in a tail call. */
PROBED long relay(long n)
{
	total++;
	return work(n, "relayed");
}

static inline __attribute__((always_inline)) void count_level(void)
{
	total++;
}

PROBED long descend(long depth)
{
	long below = depth ? descend(depth - 1) : 0;

	count_level();
	return below + 1;
}

PROBED long nap(long milliseconds)
{
	if (milliseconds)
		usleep(milliseconds * 1000);
	total++;
	return milliseconds;
}

PROBED long escape(long n)
{
	if (n % 2)
		longjmp(landing, 1);
	return n;
}

PROBED void from_left(long n, const char *text)
{
	total += work(n, text);
}

PROBED void from_right(long n, const char *text)
{
	total -= work(n, text);
}

/* Of every four calls, one comes from the left. */
PROBED void run_work(long count)
{
	static const char *const texts[] = {
		"get", "put", "get all", NULL, "</script><img src=x onerror=\"document.title=1\">\n"
	};

	for (long n = 0; n < count; n++)
		(n % 4 ? from_right : from_left)(n - 10, texts[n % 5]);
}

static void *run_thread(void *count)
{
	for (long n = 0; n < (long)count; n++)
		descend(2);
	return NULL;
}

static void run_threads(long count)
{
	pthread_t threads[THREADS];

	for (int i = 0; i < THREADS; i++)
		if (pthread_create(&threads[i], NULL, run_thread, (void *)count))
			abort();
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}

static void run_escapes(long count)
{
	for (volatile long n = 0; n < count; n++)
		if (!setjmp(landing))
			escape(n);
}

PROBED void run_blocks(long count)
{
	for (long n = 0; n < count; n++) {
		char *volatile block = malloc(n % 2 ? 4 << 20 : 64);

		free(block);
	}
}

int main(int argc, char **argv)
{
	for (int i = 1; i + 1 < argc; i += 2) {
		const char *job = argv[i];
		long n = strtol(argv[i + 1], NULL, 10);

		if (!strcmp(job, "work"))
			run_work(n);
		else if (!strcmp(job, "relay"))
			relay(n);
		else if (!strcmp(job, "descend"))
			descend(n);
		else if (!strcmp(job, "nap"))
			nap(n);
		else if (!strcmp(job, "threads"))
			run_threads(n);
		else if (!strcmp(job, "escapes"))
			run_escapes(n);
		else if (!strcmp(job, "blocks"))
			run_blocks(n);
		else if (strcmp(job, "wait") != 0 || getchar() == EOF)
			return 1;
	}
	return 0;
}
