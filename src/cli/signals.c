#include "cli/signals.h"

#include <errno.h>
#include <signal.h>
#include <sys/eventfd.h>

#include "base/clock.h"

/* timeout(1) and sudo can turn one signal into two, which must not count as insisting. */
#define ECHO_NS (500 * NS_PER_MS)

static int wake_fd = -1;
static volatile sig_atomic_t first_signal, from_terminal, woken;
static volatile uint64_t first_time;

static void wake(int number)
{
	int saved = errno;

	(void)number;
	eventfd_write(wake_fd, 1);
	woken = true;
	errno = saved;
}

static void note_signal(int number, siginfo_t *origin, void *context)
{
	(void)context;
	if (!first_signal) {
		first_signal = number;
		first_time = monotonic_ns();
		from_terminal = origin->si_code == SI_KERNEL && number == SIGINT;
	} else if (monotonic_ns() - first_time > ECHO_NS) {
		signal(number, SIG_DFL);
		raise(number);
	}
	wake(number);
}

struct error *signals_catch(void)
{
	struct sigaction ending = { .sa_sigaction = note_signal,
				    .sa_flags = SA_SIGINFO | SA_RESTART };
	struct sigaction child = { .sa_handler = wake, .sa_flags = SA_RESTART | SA_NOCLDSTOP };
	struct sigaction hangup;

	wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (wake_fd < 0)
		return error_errno(errno, "cannot prepare for signals");
	sigemptyset(&ending.sa_mask);
	sigaddset(&ending.sa_mask, SIGINT);
	sigaddset(&ending.sa_mask, SIGTERM);
	sigaddset(&ending.sa_mask, SIGHUP);
	sigaction(SIGINT, &ending, NULL);
	sigaction(SIGTERM, &ending, NULL);
	/* nohup(1) is obeyed. */
	if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN)
		sigaction(SIGHUP, &ending, NULL);
	sigaction(SIGCHLD, &child, NULL);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	sigprocmask(SIG_UNBLOCK, &ending.sa_mask, NULL);
	return NULL;
}

int signals_fd(void)
{
	return wake_fd;
}

int signals_received(void)
{
	eventfd_t count;

	if (woken) {
		woken = false;
		eventfd_read(wake_fd, &count);
	}
	return first_signal;
}

bool signals_came_from_terminal(void)
{
	return from_terminal;
}
