/* Plain C, which knows nothing of the exceptions that its callback throws through it. */
int visit(int n, int (*callback)(int n));
int measure(const char *text);

int visit(int n, int (*callback)(int n))
{
	return callback(n) + 100;
}

int measure(const char *text)
{
	return (int)__builtin_strlen(text) + 1;
}
