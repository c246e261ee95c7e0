# Completion for nsprobe in bash. The program itself knows the candidates.

_nsprobe() {
	local words offers offer
	# Bash would split probe_libc:malloc and shop::Cart at their colons, so split the line anew.
	# shellcheck disable=SC2162 # backslashes are to be removed
	read -a words <<<"${COMP_LINE:0:COMP_POINT}."
	words=("${words[@]#[\'\"]}")
	words=("${words[@]%[\'\"]}")
	local last=$((${#words[@]} - 1))
	local typed=${words[last]%.}
	words[last]=$typed

	COMPREPLY=()
	offers=$("$1" --complete "${words[@]:1}" 2>/dev/null)
	if (($? == 3)); then
		compopt -o default
		return
	fi

	# Readline replaces only what follows the last break in the word.
	local replaced=${2//\\/}
	local kept=$((${#typed} - ${#replaced}))
	local opening=${COMP_LINE:COMP_POINT-${#2}-1:1}
	while IFS= read -r offer; do
		[[ -n $offer ]] || continue
		offer=${offer:kept}
		# Names come from the target, so nothing in them may reach the shell as syntax.
		case $opening in
		\') [[ $offer != *\'* ]] || continue ;;
		\") [[ $offer != *[\"\$\`\\!]* ]] || continue ;;
		*) [[ -z $offer ]] || printf -v offer %q "$offer" ;;
		esac
		COMPREPLY+=("$offer")
	done <<<"$offers"
}

complete -F _nsprobe nsprobe
