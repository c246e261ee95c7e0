/* A library whose one function says which copy it is: tests write over the x's. */
int mark_xxxxxxxx(void);

int mark_xxxxxxxx(void)
{
	return 0;
}
