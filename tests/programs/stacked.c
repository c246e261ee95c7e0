/* Reaches leaf() by the way that its argument names. With -DPLUGIN, it is a library for dlopen. */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEPT __attribute__((noipa))

/* Work after a call keeps it from being a tail call. */
static volatile int calls;

#ifdef PLUGIN
int in_plugin(int (*callback)(int n));

int in_plugin(int (*callback)(int n))
{
	return callback(1) + calls;
}
#else
KEPT static int leaf(int n)
{
	return n > 1000 ? calls++ : n;
}

static inline __attribute__((always_inline)) int folded_in(int n)
{
	calls += n;
	return leaf(n);
}

KEPT static int middle(int n)
{
	return folded_in(n) + calls;
}

KEPT static int outer(int n)
{
	return middle(n) + calls;
}

KEPT static int recurse(int depth)
{
	return (depth ? recurse(depth - 1) : leaf(0)) ^ calls;
}

KEPT static int compare(const void *a, const void *b)
{
	return leaf(a < b) + calls;
}

KEPT static void on_signal(int number)
{
	calls += leaf(number);
}

KEPT static void *in_thread(void *unused)
{
	calls += leaf(2);
	return unused;
}

KEPT static int through_plugin(const char *path)
{
	void *library = dlopen(path, RTLD_NOW);
	int (*entry)(int (*callback)(int n)) = library ? dlsym(library, "in_plugin") : NULL;

	if (!entry)
		exit(1);
	entry(leaf);
	return dlclose(library) + calls;
}

int main(int count, char **words)
{
	const char *way = count > 1 ? words[1] : "";
	int pair[2] = {};
	pthread_t thread;

	if (strcmp(way, "qsort") == 0) {
		qsort(pair, 2, sizeof(pair[0]), compare);
	} else if (strcmp(way, "signal") == 0) {
		signal(SIGUSR1, on_signal);
		raise(SIGUSR1);
	} else if (strcmp(way, "thread") == 0) {
		pthread_create(&thread, NULL, in_thread, NULL);
		pthread_join(thread, NULL);
	} else if (strcmp(way, "recurse") == 0) {
		recurse((int)strtol(words[2], NULL, 10));
	} else if (strcmp(way, "dlopen") == 0) {
		for (int i = 2; i < count; i++)
			through_plugin(words[i]);
	} else if (strcmp(way, "fork") == 0 && fork() != 0) {
		wait(NULL);
	} else if (strcmp(way, "exec") == 0) {
		outer(1);
		execv(words[2], words + 2);
	} else if (strcmp(way, "repeat") == 0) {
		for (long left = strtol(words[2], NULL, 10); left > 0; left--) {
			qsort(pair, 2, sizeof(pair[0]), compare);
			if (left % 500 == 0)
				usleep(20000); /* or perf record could not write them all out */
		}
	} else {
		while (strcmp(way, "wait") == 0 && getchar() != '\n' && !feof(stdin))
			continue;
		outer(1);
	}
	return calls < 0;
}
#endif
