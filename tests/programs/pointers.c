/* Passes good, NULL and wild pointers, always just after good ones whose values could linger. */
#include <stddef.h>

struct account {
	long balance;
};

struct user {
	long id;
	const char *name;
	struct account *account;
};

__attribute__((noipa)) void login(const struct user *user, const char *password)
{
	__asm__ volatile("" : : "r"(user), "r"(password) : "memory");
}

/* One copy has a pointer that the compiler knows to be NULL, and they differ in what is checked. */
static inline __attribute__((always_inline)) void greet(const struct user *user)
{
	__asm__ volatile("nop" : : "g"(user) : "memory");
}

/* Optimised code keeps any pointer in the frame pointer's register. */
__attribute__((naked)) void header(__attribute__((unused)) const long *body)
{
	__asm__("push %rbp; mov %rdi, %rbp; nop; pop %rbp; ret");
}

__attribute__((noipa)) void run(const char *const *words, const char *last)
{
	__asm__ volatile("" : : "r"(words), "r"(last) : "memory");
}

struct user guest = { 9, "guest", NULL };

int main(void)
{
	struct account account = { 4242 }, empty = { 0 };
	const struct user ann = { 1, "ann", &account };
	const char *const words[] = { "one", NULL, "three" };

	login(&ann, "secret");
	login(NULL, "secret");
	login(&ann, "secret");
	login(&(struct user){ 0, NULL, NULL }, "secret");
	login(&(struct user){ 2, "", &empty }, NULL);
	greet(&ann);
	greet(NULL);
	greet(&guest);
	header(&account.balance + 1);
	header(NULL);
	run(words, "end");
	run(NULL, "end");
	run((const char *const *)0x123456789000, "end"); /* NOLINT(performance-no-int-to-ptr) */
	return 0;
}
