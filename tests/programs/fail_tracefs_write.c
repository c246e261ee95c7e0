/*
 * Preloaded, it fails change number $FAIL_CHANGE to tracefs with EIO, and notes that in $FAIL_LOG.
 * Of several lines, the first gets through, as when the kernel refuses a later one.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

static bool is_to_fail(int fd)
{
	static long changes;
	const char *wanted = getenv("FAIL_CHANGE"), *log = getenv("FAIL_LOG");
	struct statfs facts;

	if (!wanted || !log || fstatfs(fd, &facts) < 0 || facts.f_type != TRACEFS_MAGIC ||
	    __atomic_add_fetch(&changes, 1, __ATOMIC_RELAXED) != strtol(wanted, NULL, 10))
		return false;
	close(creat(log, 0600));
	return true;
}

static int fail(void)
{
	errno = EIO;
	return -1;
}

ssize_t write(int fd, const void *buf, size_t n)
{
	const char *newline = memchr(buf, '\n', n);
	size_t first_line = newline ? (size_t)(newline + 1 - (const char *)buf) : n;

	if (!is_to_fail(fd))
		return syscall(SYS_write, fd, buf, n);
	if (first_line < n)
		syscall(SYS_write, fd, buf, first_line);
	return fail();
}

int mkdirat(int fd, const char *path, mode_t mode)
{
	return is_to_fail(fd) ? fail() : (int)syscall(SYS_mkdirat, fd, path, mode);
}

int unlinkat(int fd, const char *name, int flag)
{
	return is_to_fail(fd) ? fail() : (int)syscall(SYS_unlinkat, fd, name, flag);
}
