/*
 * The source of tests/fuzz/seeds/dwarf: small, with a little of everything that DWARF describes.
 * Each was built with -g -nostdlib -static -e walk -Wl,-z,noseparate-code and the flags in its
 * name.
 */
struct item {
	struct item *next;
	const char *name;
	int bits : 5;
	union {
		short cells[2][2];
	};
};

struct pair {
	int a, b;
};

volatile long total;

static inline void step(long by)
{
	total += by;
}

long walk(struct item *item, struct pair pair)
{
	for (long left = pair.a; item && left; item = item->next, left--) {
		step(item->bits);
		do {
			total = pair.b;
			total++;
		} while (0);
	}
	step(3);
	return total;
}
