nsprobe-lines(1)

# NAME

nsprobe-lines - show the source lines that can be probed

# SYNOPSIS

*nsprobe lines* [_TARGET_] [*-x* _FILE_] _FUNC_[@_SRC_][:_RANGE_]

*nsprobe lines* [_TARGET_] [*-x* _FILE_] _SRC_[:_RANGE_]

# DESCRIPTION

Prints the source of a function or a file, with a number on each line that has code.
A function's lines are counted from its first, which is 0; a file's from 1. Those are
the numbers that _FUNC_:_LINE_ and _SRC_:_LINE_ take in a spec.

_RANGE_ is _FIRST_, _FIRST_-_LAST_ or _FIRST_+_COUNT_. _SRC_ is the end of a path, in
whole parts: *util.c* and *net/util.c* both match */src/net/util.c*.

It needs debug information (see *nsprobe-debuginfo*(7)), and changes nothing.

The source is looked for under *--source*, then inside the target at the path that the
compiler saw, then under *--symfs*, then on a debuginfod server. Without it, only the
numbers are shown. Nothing checks that it is the version that was compiled. A source
file may have up to 64 MiB.

# OPTIONS

For _TARGET_ and *-x*, see *nsprobe-targets*(7).

*-s*, *--source* _DIR_
	A folder of the caller's. It stands for any leading part of a source's path, and
	the longest match wins.

*--debug-file* _FILE_, *--symfs* _DIR_
	Where else debug information is.

*--json*
	A line for each source line that has code. _elf_addresses_ are where a probe on it
	goes; _text_ is *null* without the source.

```
{"type":"line","source":"/src/app.c","line":14,"function":"work","relative_line":2,
 "elf_addresses":["0x1149"],"text":"\\ttotal += n;"}
```

# EXAMPLES

```
$ nsprobe lines -c web work --source ~/src/app
<work@/src/app.c:0>
      0  long work(long n)
         {
      2          total += n;
      3          return total;
$ nsprobe trace -c web 'work:3 n total'
```

# SEE ALSO

*nsprobe*(1), *nsprobe-vars*(1), *nsprobe-spec*(7), *nsprobe-debuginfo*(7)
