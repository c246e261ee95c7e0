/* A library with two versions of each function, and with CALLER, a program that calls them. */
#ifdef CALLER

extern int shared;
int apart_old(int), apart(int), wrapped_old(int), wrapped(int), picky_old(int), picky(int);
__asm__(".symver apart_old, apart@V1; .symver wrapped_old, wrapped@V1");
__asm__(".symver picky_old, picky@V1");

int main(void)
{
	shared = 77;
	picky_old(5);
	picky_old(0);
	picky(6);
	return apart_old(1) + apart(2) + wrapped_old(3) + wrapped(4) == 0;
}

#else

int shared = 10;

__attribute__((symver("apart@V1"), noipa)) int apart_1(int number)
{
	return number + shared;
}

__attribute__((symver("apart@@V2"), noipa)) int apart_2(int number)
{
	return number + 20;
}

__attribute__((symver("wrapped@@V2"), noipa)) int wrapped_2(int number)
{
	return number + 30;
}

__attribute__((symver("wrapped@V1"), noipa)) int wrapped_1(int number)
{
	return wrapped_2(number) + 1;
}

__attribute__((symver("picky@@V2"), noipa)) int picky_2(int number)
{
	return number + 40;
}

/* As glibc's old realpath does. */
__attribute__((symver("picky@V1"), noipa)) int picky_1(int number)
{
	return number ? picky_2(number) : -1;
}

#endif
