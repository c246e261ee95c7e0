static volatile int sink;

__attribute__((noipa)) static int helper(int number)
{
	return sink -= number;
}

int other_file(int number)
{
	return helper(number + 100) + 1;
}
