/* C++ variables, and functions that exist only as inlined copies. */
extern "C" {
#include "shapes.h"
}

int count = 1;

namespace shop
{
int count = 2;

struct Item {
	long price;
};

struct Tagged {
	int tag;
};

struct Cart : Tagged, Item {
	NOINLINE void add(const Item &item, int &quantity);
	void touch(int step)
	{
		consume(size += step);
	}
	int size; // NOLINT(misc-non-private-member-variables-in-classes): main sets it
};

void Cart::add(const Item &item, int &quantity)
{
	consume(item.price * quantity + count);
	touch(quantity);
	consume_pointer(this);
}

namespace
{
inline void local_helper(long value)
{
	consume(value);
}
} // namespace
} // namespace shop

template <typename T> inline void generic(T value)
{
	consume(value);
}

int main()
{
	shop::Cart cart;
	shop::Item item = { opaque(250) };
	int quantity = static_cast<int>(opaque(3));

	cart.tag = 17;
	cart.price = 99;
	cart.size = 5;
	cart.add(item, quantity);
	shop::local_helper(opaque(8));
	generic<short>(static_cast<short>(opaque(-1)));
	generic<long>(opaque(2));
	return count - 1;
}
