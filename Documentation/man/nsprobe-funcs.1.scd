nsprobe-funcs(1)

# NAME

nsprobe-funcs - list the functions that can be probed

# SYNOPSIS

*nsprobe funcs* [_TARGET_] [*-x* _FILE_] [_PATTERN_]

# DESCRIPTION

Prints the name of each function that _FILE_ defines, sorted, one a line, in a form
that a spec takes. _PATTERN_ is a name or a glob, as in *nsprobe-spec*(7). It needs
no tracefs, and also reads a file of another architecture.

A stripped file names only what it exports, unless its debug file is found or it is
written in Go. A function that was inlined everywhere has no symbol and is not
listed, but with debug information it can still be probed.

The readable names may take up to 512 MiB.

If nothing matches, a line on stderr says so, and the exit status is 0.

# OPTIONS

*-x*, *--exec* _FILE_
	A path as the target sees it, or a library's name. By default, the target's
	executable.

*-l*, *--long*
	A line for each symbol: address, size, kind, name, version, clone suffix and
	source file.

*--no-demangle*
	Show names as the linker has them.

*--debug-file* _FILE_, *--symfs* _DIR_
	Where else to look for the file's debug symbols.

*--json*
	A line for each symbol, with the keys *type* ("function"), *function*, *symbol*,
	*version*, *address*, *size*, *exported*, *ifunc* and *source*.

_TARGET_ is described in *nsprobe*(1).

# EXAMPLES

```
nsprobe funcs -c web -x libssl 'SSL_*write*'
nsprobe funcs -l -x libc memcpy
nsprobe funcs -x ./shop 'shop::Cart::*'
```

# SEE ALSO

*nsprobe-spec*(7), *nsprobe-usdt*(1), *nsprobe-lines*(1)
