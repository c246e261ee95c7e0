// C++ functions that are named in different ways. Each is called a known number of times.
#include <string>

#define KEEP __attribute__((noipa))

static volatile long sink;

namespace shop
{
struct Cart {
	KEEP Cart()
	{
		sink = sink + 1;
	}
	KEEP virtual ~Cart()
	{
		sink = sink + 2;
	}
	KEEP void add(int count)
	{
		sink = sink + count;
	}
	KEEP void add(const char *name)
	{
		sink = sink + name[0];
	}
	KEEP bool operator==(const Cart &other) const
	{
		return this == &other;
	}
};

template <typename Number> KEEP Number twice(Number number)
{
	return number * 2;
}

KEEP void add()
{
	sink = 0;
}

KEEP std::string greet(const std::string &name)
{
	return name;
}
} // namespace shop

namespace
{
KEEP void discard(shop::Cart *cart)
{
	delete cart;
}
} // namespace

int main()
{
	shop::Cart cart;

	cart.add(1);
	cart.add(2);
	cart.add("pear");
	sink = shop::twice(3) + shop::twice(4L) + (cart == *&cart) + shop::greet("you").size();
	discard(new shop::Cart);
}
