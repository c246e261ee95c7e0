/*
 * Calls functions as its commands say. They are its arguments, or else lines on stdin; after each
 * line it prints "done N", counting from 1.
 *
 *   work N        work(0) to work(N - 1)
 *   threads T N   the same in each of T threads
 *   fork N        the same in a child
 *   orphan N      the same in a grandchild, once its parent has gone
 *   hop N         the same, moving to the next CPU each time
 *   twice N       work(N) twice, through an inlined function
 *   forever       work() until it is killed
 *   steady        a light mix of these until it is killed, aborting on a wrong result
 *   say A B       say(A, 7, B); "-" is NULL
 *   malloc N      N blocks of 4242 bytes
 *   load LIB N    dlopen, then N calls of its work()
 *   name NAME     renames the thread
 *   exec ARG...   runs itself again
 *   exit STATUS, pause
 */
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define MOST_WORDS 32
#define MOST_THREADS 64

static volatile long total;
static void *volatile block;

/* At -O2 this starts with an instruction that the kernel must single-step. */
__attribute__((noinline)) long work(long number)
{
	total += number;
	return -number;
}

__attribute__((noinline)) void say(const char *first, long number, const char *second)
{
	__asm__ volatile("" : : "r"(first), "r"(number), "r"(second) : "memory");
}

__attribute__((noinline)) void never(void)
{
	total = -1;
}

/* It has a symbol, but its one call is inlined. */
static inline __attribute__((always_inline, used)) void twice(long number)
{
	total += work(number);
	total += work(number);
}

static long number_in(const char *word)
{
	return strtol(word, NULL, 0);
}

static void *work_often(void *count)
{
	for (long i = 0; i < (long)count; i++)
		total += work(i);
	return NULL;
}

static void in_threads(long thread_count, long count)
{
	pthread_t threads[MOST_THREADS];

	for (long i = 0; i < thread_count; i++) {
		if (i == MOST_THREADS ||
		    pthread_create(&threads[i], NULL, work_often, (void *)count))
			abort();
	}
	for (long i = 0; i < thread_count; i++)
		pthread_join(threads[i], NULL);
}

static void in_descendant(long count, int is_orphan)
{
	int finished[2], status;
	pid_t parent;
	char byte;

	if (pipe(finished))
		abort();
	if (!fork()) {
		parent = getpid();
		if (is_orphan && fork())
			_exit(0);
		while (is_orphan && getppid() == parent)
			sched_yield();
		work_often((void *)count);
		_exit(0);
	}
	close(finished[1]);
	if (read(finished[0], &byte, 1) || wait(&status) < 0 || status)
		abort();
	close(finished[0]);
}

static void hop(long count)
{
	cpu_set_t allowed, one;
	int cpu = 0;

	sched_getaffinity(0, sizeof(allowed), &allowed);
	for (long i = 0; i < count; i++) {
		do
			cpu = (cpu + 1) % CPU_SETSIZE;
		while (!CPU_ISSET(cpu, &allowed));
		CPU_ZERO(&one);
		CPU_SET(cpu, &one);
		sched_setaffinity(0, sizeof(one), &one);
		total += work(i);
	}
	sched_setaffinity(0, sizeof(allowed), &allowed);
}

static void load(const char *path, long count)
{
	void *library = dlopen(path, RTLD_NOW);
	long (*its_work)(long) = library ? dlsym(library, "work") : NULL;

	if (!its_work)
		abort();
	for (long i = 0; i < count; i++)
		its_work(i);
}

static void allocate(long count)
{
	for (long i = 0; i < count; i++) {
		block = malloc(4242);
		free(block);
	}
}

static void check_once(void)
{
	long before = total;

	if (work(5) != -5 || total != before + 5)
		abort();
	in_threads(2, 3);
	in_descendant(3, 0);
	allocate(3);
	usleep(5000);
}

static const char *text_or_null(const char *word)
{
	return strcmp(word, "-") == 0 ? NULL : word;
}

/* Obeys a command that takes one word, if it is one. */
static int obey_simple(const char *command, const char *word)
{
	if (!strcmp(command, "work"))
		work_often((void *)number_in(word));
	else if (!strcmp(command, "fork") || !strcmp(command, "orphan"))
		in_descendant(number_in(word), command[0] == 'o');
	else if (!strcmp(command, "twice"))
		twice(number_in(word));
	else if (!strcmp(command, "hop"))
		hop(number_in(word));
	else if (!strcmp(command, "malloc"))
		allocate(number_in(word));
	else if (!strcmp(command, "name"))
		prctl(PR_SET_NAME, word);
	else if (!strcmp(command, "exit"))
		exit((int)number_in(word));
	else
		return 0;
	return 1;
}

static void obey(char **words)
{
	while (words[0]) {
		while (!strcmp(words[0], "forever"))
			work_often((void *)1000);
		while (!strcmp(words[0], "steady"))
			check_once();
		while (!strcmp(words[0], "pause"))
			pause();
		if (!strcmp(words[0], "exec"))
			execv("/proc/self/exe", words);
		if (words[1] && obey_simple(words[0], words[1])) {
			words += 2;
			continue;
		}
		if (!words[1] || !words[2])
			abort();
		if (!strcmp(words[0], "threads"))
			in_threads(number_in(words[1]), number_in(words[2]));
		else if (!strcmp(words[0], "say"))
			say(text_or_null(words[1]), 7, text_or_null(words[2]));
		else if (!strcmp(words[0], "load"))
			load(words[1], number_in(words[2]));
		else
			abort();
		words += 3;
	}
}

int main(int argc, char **argv)
{
	char line[1024], *words[MOST_WORDS];

	obey(argv + 1);
	for (int done = 1; argc == 1 && fgets(line, sizeof(line), stdin); done++) {
		int count = 0;

		for (char *word = strtok(line, " \n"); word && count + 1 < MOST_WORDS;
		     word = strtok(NULL, " \n"))
			words[count++] = word;
		words[count] = NULL;
		obey(words);
		printf("done %d\n", done);
		fflush(stdout);
	}
	return 0;
}
