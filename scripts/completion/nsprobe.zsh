#compdef nsprobe
# Completion for nsprobe in zsh. The program itself knows the candidates.

local offers
offers=$("${(Q)words[1]}" --complete "${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}" 2>/dev/null)
if (( $? == 3 )); then
	compset -P '--*='
	_files
else
	compadd -- ${(f)offers}
fi
