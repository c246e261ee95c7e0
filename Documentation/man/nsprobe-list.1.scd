nsprobe-list(1)

# NAME

nsprobe-list - show the probes that add has defined

# SYNOPSIS

*nsprobe list* [*--json*] [_PATTERN_]...

# DESCRIPTION

Shows each event with its function, its file as the target sees it, its targets,
its hits and its state. Other tools' probes, and those of a running *trace*, are
not shown. A _PATTERN_ is [_GROUP_*:*]_EVENT_, with shell globs.

Hits are the kernel's count since the event was added: while it was enabled, in
every process, and before any filter.

# STATES

*ready*
	It can be recorded.

*unchecked* (file out of reach)
	The caller cannot get at the file to see whether it has changed, as when a
	member looks at root's container. *record* arms it, with a warning.

*target-gone*
	All of its targets have ended. It still holds their mount, until
	*nsprobe del --stale*. It is armed only if the file can still be checked.

*file-replaced*
	The path leads to another file or to none, and no target runs the old copy.
	Never armed.

*file-changed*
	The file was overwritten in place. Never armed. A new modification time
	alone is no change, if the build ID is the same.

*incomplete* (sites missing)
	An *add* was killed half way. Never armed; *del --stale* removes it.

*extended*
	Another tool has put sites into the event. Never armed; *del* removes only
	nsprobe's sites.

# JSON

```
{"type":"probe","event":"probe_libc:malloc","function":"malloc",
 "return":false,"file":"/lib64/libc.so.6","build_id":"93ac...",
 "args":["size"],
 "sites":[{"function":"malloc","elf_address":"0x98930","file_offset":"0x98930"}],
 "targets":[{"kind":"container","pid":4242,"container":"web","gone":false}],
 "hits":137,"owner":0,"state":"ready"}
```

Each event is one line. *kind* is *all*, *namespace*, *process*, *container* or *pod*.
*owner* is a user ID. What is not known is *null*.

# SEE ALSO

*nsprobe*(1), *nsprobe-add*(1), *nsprobe-del*(1)
