// Methods that are entered in more than one way. Each is called a known number of times.
#define KEEP __attribute__((noinline))

static volatile long sink;

struct First {
	virtual void first()
	{
	}
};

struct Second {
	virtual void small(int number) = 0;
	virtual void large(int number) = 0;
};

struct Both : First, Second {
	int last = 0;

	void small(int number) override;
	void large(int number) override;
};

// GCC copies this one into its thunk.
void Both::small(int number)
{
	last = number;
}

KEEP void Both::large(int number)
{
	sink = sink + number;
}

struct Base {
	virtual ~Base() = default;
	long member = 0;
};

// Its destructor has three forms and two thunks, which call one another.
struct Shared : virtual Base {
	KEEP ~Shared() override
	{
		sink = sink + 1;
	}
};

KEEP void twin(int number)
{
	sink = sink ^ number;
}

KEEP void other_twin(int number)
{
	sink = sink ^ number;
}

template <typename Type> static Type *hidden(Type *object)
{
	static Type *volatile kept;

	kept = object;
	return kept;
}

int main()
{
	static Both both;

	hidden<Second>(&both)->small(1);
	hidden<Second>(&both)->large(2);
	hidden(&both)->small(3);
	hidden(&both)->large(4);
	delete hidden<Base>(new Shared);
	delete hidden(new Shared);
	twin(5);
	other_twin(6);
}
