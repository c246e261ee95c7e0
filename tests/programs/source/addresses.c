/* Prints "NAME ADDRESS" for places in its own memory, then "ready", and waits. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "shapes.h"

#define PAGE 4096

extern const char __executable_start[], etext[];

int counter = 1;
char zero_filled[5 * PAGE];
const char *const fixed_at_load[] = { "relro" };

static void show(const char *name, const void *address)
{
	printf("%s %p\n", name, address);
}

static NOINLINE void show_caller(const char *name)
{
	show(name, (const char *)__builtin_return_address(0) - 1);
}

static inline __attribute__((always_inline)) void inner(void)
{
	show_caller("inlined"); /* in inner */
	consume(1);
}

NOINLINE void outer(void)
{
	inner(); /* in outer */
	consume(2);
}

/* As PHP does for huge pages: the same bytes at the same addresses, but no longer from the file. */
static void move_text(int fd)
{
	char *start = (char *)((uintptr_t)outer & -PAGE);
	size_t size = (etext - start + PAGE - 1) & -PAGE;

	if (fd >= 0 && ftruncate(fd, (off_t)size) < 0)
		abort();

	void *copy = mmap(NULL, size, PROT_READ | PROT_WRITE,
			  fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, fd, 0);

	memcpy(copy, start, size);
	if (mprotect(copy, size, PROT_READ | PROT_EXEC) < 0 ||
	    mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) != start)
		abort();
}

static void compile_just_in_time(void)
{
	char *code = mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
	     path[32];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());

	FILE *map = fopen(path, "w");

	fprintf(map, "%lx 100 replaced\n%p 0x40 JS:*hot app.js:3\n", (unsigned long)code,
		code + 0x10);
	fclose(map);
	show("jit", code + 0x18);
	show("older", code + 0x50);
	show("unnamed", code + 0x100);
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";
	void *vdso = dlopen(sizeof(void *) == 8 ? "linux-vdso.so.1" : "linux-gate.so.1",
			    RTLD_NOW | RTLD_NOLOAD);

	if (strcmp(mode, "anonymous") == 0 || strcmp(mode, "memfd") == 0)
		move_text(*mode == 'a' ? -1 : memfd_create("text", 0));
	if (strcmp(mode, "jit") == 0)
		compile_just_in_time();
	if (strcmp(mode, "twice") == 0) {
		show("first", dlsym(dlopen(argv[2], RTLD_NOW), "opaque"));
		show("second", dlsym(dlmopen(LM_ID_NEWLM, argv[2], RTLD_NOW), "opaque"));
	}
	outer();
	show("outer", (const void *)outer);
	show("start", __executable_start);
	show("counter", &counter);
	show("bss", zero_filled + 4 * PAGE);
	show("relro", fixed_at_load);
	show("stack", &mode);
	show("libc", dlsym(RTLD_DEFAULT, "getpid"));
	show("vdso", dlsym(vdso, "__vdso_clock_gettime"));
	puts("ready");
	fflush(stdout);
	pause();
	return 0;
}
