# For the tests of debug information: `load lib/common`, `load lib/resolve`, then `load lib/source`.

SOURCES=$PROGRAMS/source

# build_source OUTPUT SOURCE COMPILER [FLAG]...: links one of tests/programs/source with elsewhere.c.
build_source() {
	"$3" -g "${@:4}" -o "$1" "$SOURCES/$2" -x c "$SOURCES/elsewhere.c"
}

# marked SOURCE COMMENT: SOURCE:LINE of the line that carries the comment.
marked() {
	echo "$1:$(grep -nF "/* $2 */" "$SOURCES/$1" | cut -d: -f1)"
}

# Of the last trace: the arguments of each event of one name.
arguments_of() { # EVENT
	values_of "$1" '[.args[]]'
}

build_id_path() { # FILE
	readelf -n "$1" | awk '/Build ID/ { print ".build-id/" substr($3, 1, 2) "/" substr($3, 3) ".debug" }'
}

# split_off PROGRAM DEBUG_FILE: moves the symbols and the DWARF out of the program.
split_off() {
	mkdir -p "$(dirname "$2")"
	objcopy --only-keep-debug "$1" "$2"
	strip "$1"
}

section_offset() { # FILE SECTION
	readelf -SW "$1" 2>/dev/null | sed 's/.*\]//' | awk -v name="$2" '$1 == name { print "0x" $4 }'
}

# Where the header of a section of a 64-bit file is.
section_header() { # FILE SECTION
	local table index
	table=$(readelf -h "$1" 2>/dev/null | awk '/Start of section headers/ { print $5 }')
	index=$(readelf -SW "$1" 2>/dev/null | tr -d '[]' | awk -v name="$2" '$2 == name { print $1 }')
	echo $((table + index * 64))
}
