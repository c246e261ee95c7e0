nsprobe-grant(1)

# NAME

nsprobe-grant - let a group use nsprobe, or undo that

# SYNOPSIS

*nsprobe grant* [*-n*] [*--instances* _N_] _GROUP_++
*nsprobe grant* [*-n*] *--revoke*

# DESCRIPTION

*This access is as good as root.* Whoever can define and enable a uprobe can read
any process's memory and corrupt its code.

Run by root, it sets up what members of _GROUP_ need, for the whole machine and
until reboot:

- tracefs mounted, with _GROUP_ as its group, and _uprobe_events_ writable by it;
- a pool of instances, *nsprobe_pool\_*_N_, whose controls members may write;
- one more, *nsprobe_shell*, for their own scripts;
- _/run/nsprobe_, for the notes.

Running it again changes nothing. There is no setuid program and no daemon, and
*perf_event_paranoid* is left alone: members get the perf engine where it is 2 or
less. tracefs has one group, so granting to another takes access from the first.

Members can then *add*, *list*, *record*, *trace* and *del* on their own processes and
rootless containers, and *record* what root has added for any container.

# OPTIONS

*-n*, *--dry-run*
	Print the shell commands that are still needed, and change nothing. Needs
	no privilege.

*--instances* _N_
	Make the pool at least this large: 8 by default, and at most 128. A run with
	the tracefs engine leases two where it can. A killed run's leases are
	recovered.

*--revoke*
	Put back the modes, groups and mount that the first grant found, which it
	kept in _/run/nsprobe.grant_, and remove the instances. While a member's run
	holds one, it changes nothing and fails, as that run could no longer disarm
	its probes. Probes that members added stay.

*--json*
	A line for each command: *{"type":"step","command":"*...*"}*.

# AT BOOT

```
systemctl enable --now nsprobe-grant@tracing
```

# WITHOUT GRANT

The mount option *gid=* alone allows reading only. A recursive *chmod* of tracefs is
enough, with limits. A new instance's files are always root's, so one run at a
time borrows the top-level buffer, if nothing is enabled there; it empties that
buffer, and puts its settings back. And only root and tracefs's group can read a
new event's format, so for anyone else only the text reader works.

# SEE ALSO

*nsprobe*(1), *nsprobe-doctor*(1)
