# For the tests of what a spec means: `load lib/common`, then `load lib/resolve`.

# Runs `nsprobe trace`, leaving trace.json and trace.err.
run_trace() { # ARGUMENT...
	nsprobe trace --json -o trace.json "$@" >/dev/null 2>trace.err ||
		fail "nsprobe trace $* failed:" "$(cat trace.err)"
}

# traced FILTER ARGUMENT...: the same, and prints what a jq filter gives for the events, on one line.
traced() {
	run_trace "${@:2}" || return
	events "$1" <trace.json | paste -sd ' '
}

# Of the last trace: what the filter gives for the events of one name.
values_of() { # EVENT FILTER
	events "select(.event | endswith(\":$1\")) | $2" <trace.json | paste -sd ' '
}

calls_of() { # EVENT
	values_of "$1" .ts | wc -w
}

# offsets ARGUMENT...: the file offsets that `add -D --exact` gives, in rising order on one line.
offsets() {
	local definitions
	definitions=$(nsprobe add -q -D --exact "$@") || return
	sed -E 's/^[^ ]+ [^ ]*:(0x[0-9a-f]+).*/\1/' <<<"$definitions" | xargs printf '%d\n' | sort -n |
		paste -sd ' '
}

address_of() { # FILE SYMBOL
	nm "$1" | awk -v name="$2" '$3 == name { sub(/^0*/, "0x", $1); print $1 }'
}

# poke FILE OFFSET SIZE VALUE: overwrites a little-endian number.
poke() {
	local bytes='' i
	for ((i = 0; i < $3; i++)); do
		bytes+=$(printf '\\x%02x' $((($4 >> 8 * i) & 255)))
	done
	printf '%b' "$bytes" | dd of="$1" bs=1 seek=$(($2)) conv=notrunc status=none
}

# As sstrip leaves a 64-bit file.
drop_section_headers() { # FILE
	poke "$1" 40 8 0
	poke "$1" 60 4 0
}
