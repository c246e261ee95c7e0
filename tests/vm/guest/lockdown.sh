# Lockdown cannot be lifted, so this suite comes last.
# shellcheck shell=dash disable=SC2016
# shellcheck source=lib.sh
. /tests/lib.sh

lockdown() {
	echo integrity >/sys/kernel/security/lockdown
	nsprobe trace --json 'work n=$arg1:s64' -- on_request 2 >hits.out
	equal "$(values n <hits.out)" '1 2'
	echo confidentiality >/sys/kernel/security/lockdown
	refuses 'boot with lockdown=integrity' nsprobe add -x /programs/on_request work
	refuses 'boot with lockdown=integrity' nsprobe trace work -- on_request 2
	refuses 'failed   lockdown' nsprobe doctor
}
check 'integrity lockdown allows tracing, and confidentiality is named' lockdown
