#!/usr/bin/env bats
# Damaged and hostile ELF files get an answer or an error: no crash, hang or unbounded memory.
# shellcheck disable=SC2016,SC2154 # specs hold $; bats sets stderr

load lib/common
load lib/resolve

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	export APP=$PWD/app
	compile app resolve/markers.c -g0 -rdynamic -Wl,-z,noseparate-code
}

# The place in a 64-bit file of a field of a section's header.
section_field() { # FILE SECTION FIELD_OFFSET
	local table index
	table=$(readelf -h "$1" | awk '/Start of section headers/ { print $5 }')
	index=$(readelf -SW "$1" | sed -nE "s/^ *\[ *([0-9]+)\] \\$2 .*/\1/p")
	echo $((table + index * 64 + $3))
}

section_start() { # FILE SECTION
	od -An -tu8 -N8 -j "$(section_field "$1" "$2" 24)" "$1" | xargs
}

@test "impossible sizes and places are refused" {
	local place size value message
	while read -r place size value message; do
		cp "$APP" bad
		poke bad "$place" "$size" "$value"
		refuses "$message" nsprobe add -n -x ./bad forms %sdt_app:step
	done <<-EOF
		4 1 9 foreign architecture
		5 1 2 foreign architecture
		16 2 4 core dump
		32 8 -8 is cut off
		56 2 65535 bad program headers
		56 2 0 no segment to load
		60 2 60000 is cut off
		$(section_field "$APP" .symtab 32) 8 $((1 << 40)) symbol table cannot be read
		$(section_field "$APP" .symtab 40) 4 9999 symbol table cannot be read
		$(section_field "$APP" .shstrtab 24) 8 -1 is cut off
		$(section_field "$APP" .dynsym 32) 8 $((1 << 62)) is cut off
		$(($(section_start "$APP" .note.stapsdt) + 4)) 4 -1 USDT note is cut off
		$(($(section_start "$APP" .note.stapsdt) + 4)) 4 8 USDT note is malformed
		$(($(section_start "$APP" .gnu.version_r) + 8)) 4 -1 has nothing at address
	EOF
}

@test "a sparse file cannot claim unbounded memory" {
	cp "$APP" huge && truncate -s 60G huge
	poke huge "$(section_field "$APP" .symtab 32)" 8 $((50 << 30))
	refuses 'symbol table cannot be read' nsprobe funcs -x ./huge

	cp "$APP" huge && truncate -s 60G huge
	poke huge "$(section_field "$APP" .note.stapsdt 32)" 8 $((50 << 30))
	refuses 'limit of 1 GiB' nsprobe usdt -x ./huge

	poke huge 60 2 0
	poke huge $(($(od -An -tu8 -N8 -j 40 huge) + 32)) 8 $((1 << 29))
	refuses 'more sections than the limit' nsprobe funcs -x ./huge

	truncate -s 65G huge
	refuses 'limit of 64 GiB' nsprobe funcs -x ./huge
}

@test "names that all run on to the end of a long string table are refused" {
	seq 5000 | sed 's/.*/.type function&, @function; function&: ret/' >many.s
	gcc -shared -nostdlib -o many.so many.s
	local size
	size=$(od -An -tu8 -N8 -j "$(section_field many.so .strtab 32)" many.so)
	head -c $((size - 1)) /dev/zero | tr '\0' x |
		dd of=many.so seek="$(section_start many.so .strtab)" oflag=seek_bytes conv=notrunc status=none
	refuses 'overlap beyond reason' nsprobe funcs -x ./many.so
}

@test "randomly damaged files never crash it" {
	local size round refused=0
	size=$(stat -c %s "$APP")
	RANDOM=5
	for ((round = 0; round < 40; round++)); do
		cp "$APP" bad
		poke bad $((RANDOM % 2000)) 2 $RANDOM
		poke bad $((RANDOM % size)) 4 $((RANDOM * RANDOM))
		poke bad $((size - RANDOM % 2000 - 2)) 2 $RANDOM
		run nsprobe add -n -x ./bad '*' 'forms%return $retval' '%sdt_app:*'
		((status <= 1)) || fail "round $round ended with $status:" "$output"
		refute_contains "$output" Sanitizer
		refused=$((refused + status))
	done
	((refused > 0 && refused < 40))
}
