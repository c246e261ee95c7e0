nsprobe-del(1)

# NAME

nsprobe-del - remove nsprobe's own probes

# SYNOPSIS

*nsprobe del* _PATTERN_...++
*nsprobe del --all*++
*nsprobe del --stale*

# DESCRIPTION

Removes events that *nsprobe add* defined, also after their container has gone. It
never touches another tool's probes. Root may remove any user's; others only
their own.

A _PATTERN_ is [_GROUP_*:*]_EVENT_, with shell globs. If one matches nothing, nothing is
removed.

An event in use stays, and the rest are removed. The message names the recording
process, or the buffer that has the event enabled. The kernel does not say who
uses an event through *perf_event_open*(2), so for other tools the message lists
the processes that have perf events open.

# OPTIONS

*--all*
	Every probe that the caller may remove.

*--stale*
	Probes whose targets have all gone, those of an *add* that was killed, and
	what killed runs have left.

*--json*
	A line for each thing removed: *{"type":"removed","event":"*_GROUP_*:*_EVENT_*"}*,
	or the same with *instance*.

# AFTER A KILL

The kernel does not disarm a tracefs probe when its owner dies. So *trace* and
*record* each start a process named *probe-watcher*, which removes the run's
temporary events and its instance if the run is killed. If the watcher is killed
too, the next *trace*, *record*, *add* or *del --stale* does it.

A run's groups and instances are named *nsprobe\_*_ID_*\_*_N_, and it holds a lock for
that ID on _uprobe_events_. The lock shows in every mount and PID namespace, so a
live run is never taken for a dead one.

# EXIT STATUS

0 if all that was asked for is gone, also if *--all* or *--stale* found nothing; 1 if
not; 2 for wrong usage.

# SEE ALSO

*nsprobe*(1), *nsprobe-add*(1), *nsprobe-list*(1)
