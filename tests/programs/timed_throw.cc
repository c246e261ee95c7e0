// Every third call of inner throws, through middle, to outer.
#include <stdexcept>

#ifdef __clang__
#define PROBED __attribute__((noinline))
#else
#define PROBED __attribute__((noipa))
#endif

static volatile int total;

PROBED int inner(int n)
{
	if (n % 3 == 0)
		throw std::runtime_error("third");
	return n;
}

PROBED int middle(int n)
{
	return inner(n) + total;
}

PROBED int outer(int n)
{
	try {
		return middle(n);
	} catch (const std::exception &) {
		return -1;
	}
}

int main()
{
	int sum = 0;

	for (int n = 0; n < 30; n++)
		sum += outer(n);
	return sum != 290;
}
