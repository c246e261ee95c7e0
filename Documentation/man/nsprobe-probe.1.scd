nsprobe-probe(1)

# NAME

nsprobe-probe - take perf probe's options, for user-space probes

# SYNOPSIS

*nsprobe probe* [_TARGET_] *-x* _FILE_ [*-a*] _SPEC_++
*nsprobe probe* _/PATH_ _SPEC_++
*nsprobe probe* [_TARGET_] *-x* _FILE_ *-D* _SPEC_ | *-F* [_FILTER_] | *-L* _RANGE_ | *-V* _POINT_++
*nsprobe probe* *-l* [_FILTER_] | *-d* _FILTER_++
*perf nsprobe* ...

# DESCRIPTION

Lets a script that calls *perf probe* change one word: to *nsprobe probe*, or to
*perf nsprobe*, which also takes nsprobe's other verbs. The events work with
*perf record -e* and with *nsprobe record*.

As in perf, the operands are joined into one spec, a first operand that is a path
names the file, and each spec goes with the last *-x* before it.

A _FILTER_ is globs joined by *!*, *&*, *|* and parentheses.

# ACTIONS

|[ *option*
:[ *does what this does*
|  *-a*, *--add* _SPEC_
:  *nsprobe add*; may be repeated, and is the default
|  *-D*, *--definition* _SPEC_
:  *nsprobe add -D*
|  *-d*, *--del* _FILTER_
:  *nsprobe del*; with *-a*, it comes first, once every spec is resolved
|  *-l*, *--list*[=_FILTER_]
:  *nsprobe list*
|  *-F*, *--funcs*[=_FILTER_]
:  *nsprobe funcs*, by default without the names that start with \_
|  *-L*, *--line* _RANGE_
:  *nsprobe lines*
|  *-V*, *--vars* _POINT_
:  *nsprobe vars*

# OPTIONS

*-n*, *--dry-run*
	Show what would be added or deleted.

*-f*, *--force*
	Add a probe that is there already, or whose name is taken, with a suffix.

*--filter* _FILTER_
	For *-F* and *-V*.

*--externs*, *--range*
	For *-V*, as in *nsprobe-vars*(1).

*--demangle*, *--no-demangle*
	For *-F*. A spec takes both forms of a name.

*-x*, *-s*, *--symfs*, *--target-ns*, *--max-probes*, *--no-inlines*, *-v*, *-q* and the other
options of *nsprobe-add*(1) mean what they mean there.

# DIFFERENCES FROM PERF

- Kernel probes get a message that points to perf, and so do *-k*, *--vmlinux*, *-m*,
  *--module*, *--demangle-kernel*, *--no-demangle-kernel* and *--bootconfig*. With a
  target and no *-x*, the file is the target's executable, not the kernel.
- There is no *--cache*: a USDT marker is read from the file that *-x* names.
- *-l* and *-d* see only nsprobe's own probes, and the output is nsprobe's.
- All the places of a name are one event, where perf makes _NAME_, *NAME\_1* and so
  on. Adding the same probe again changes nothing.
- An entry probe may move to a cheaper instruction, and a return probe to the
  function's return instructions. *--exact* and *--returns kernel* give perf's places.
- An IFUNC is probed at its routine, not at its resolver.
- An unnamed *$retval* or register is named *retval* or after the register, not *argN*.
- The default of *--max-probes* is 65,536.

# EXAMPLES

```
nsprobe probe --target-ns 4242 -x /lib64/libc.so.6 malloc
nsprobe probe /bin/zsh 'zfree%return'
nsprobe probe -x ./app -V work:3 --externs --filter '!_*'
perf nsprobe -d 'probe_libc:*'
```

# SEE ALSO

*nsprobe-spec*(7), *nsprobe-add*(1), *perf-probe*(1)
