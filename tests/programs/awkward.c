/* Calls each function of awkward_x86.S four times, and prints NAME A RESULT for each call. */
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>

struct function {
	const char *name;
	long (*call)(long a, long b, const long *words, const long *maybe_null, long e, long f,
		     long on_stack);
};

extern const struct function __start_awkward_functions[], __stop_awkward_functions[];

static sigjmp_buf recovery;

static void recover(int signal_number)
{
	siglongjmp(recovery, signal_number);
}

static void try_function(const struct function *function, long a)
{
	const long words[] = { 20 + a, 30 + a };

	if (sigsetjmp(recovery, 1))
		printf("%s %ld fault\n", function->name, a);
	else
		printf("%s %ld %ld\n", function->name, a,
		       function->call(a, 10 + a, words, a == 3 ? NULL : words, 0, 0, 70 + a));
}

int main(void)
{
	signal(SIGSEGV, recover);
	signal(SIGFPE, recover);
	for (const struct function *function = __start_awkward_functions;
	     function < __stop_awkward_functions; function++) {
		for (long a = 0; a < 4; a++)
			try_function(function, a);
	}
	return 0;
}
