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

/* Its probe shares an event with login's, but has fewer pointers to check. */
__attribute__((noipa)) void logout(long id, const char *name, long balance, const char *password)
{
	__asm__ volatile("" : : "r"(id), "r"(name), "r"(balance), "r"(password) : "memory");
}

__attribute__((noipa)) void run(const char *const *words, const char *last)
{
	__asm__ volatile("" : : "r"(words), "r"(last) : "memory");
}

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
	logout(0, "bob", 0, "hidden");
	run(words, "end");
	run(NULL, "end");
	run((const char *const *)0x123456789000, "end"); /* NOLINT(performance-no-int-to-ptr) */
	return 0;
}
