# For tests of what is shown: a private build of tests/programs/timed.c, as $TIMED.

setup_file() {
	export TIMED=$BATS_FILE_TMPDIR/timed
	compile "$TIMED" timed.c -fno-omit-frame-pointer -pthread
}

# rows TYPE JQ_FILTER <FILE: a line for each JSON line of that type.
rows() {
	jq -rc "select(.type == \"$1\") | $2"
}

assert_rows() { # TYPE JQ_FILTER EXPECTED: of $output, joined by spaces
	# shellcheck disable=SC2154 # bats' run sets it
	assert_equal "$(rows "$1" "$2" <<<"$output" | paste -sd ' ')" "$3"
}
