# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh
# TAP for the test scripts. A test is a function, and runs in a subshell.

KSFT_SKIP=4
PMU_DIR=/sys/bus/event_source/devices/cpu
[ -d $PMU_DIR ] || PMU_DIR=${PMU_DIR}_core

skip_all()
{
	echo "1..0 # SKIP $1"
	exit $KSFT_SKIP
}

# skip_without TOOL: from a test.
skip_without()
{
	command -v "$1" >/dev/null && return
	echo "$1 is not installed"
	exit $KSFT_SKIP
}

# run_tests "TEST..." [-r TEST]...: as with the C tests, -r picks single ones.
run_tests()
{
	tests=$1 chosen='' number=0 failed=0
	shift
	while getopts r: option; do
		[ "$option" = r ] || exit 1
		if ! echo "$tests" | grep -qwF -- "$OPTARG"; then
			echo "no test is named '$OPTARG'. There are: $tests" >&2
			exit 1
		fi
		chosen="$chosen $OPTARG"
	done

	# shellcheck disable=SC2086
	set -- ${chosen:-$tests}
	echo "TAP version 13"
	echo "1..$#"
	for test; do
		number=$((number + 1))
		output=$(set -e; "$test" 2>&1)
		case $? in
		0)
			echo "ok $number $test" ;;
		"$KSFT_SKIP")
			echo "ok $number $test # SKIP $output" ;;
		*)
			printf '%s\n' "$output" | sed 's/^/# /'
			echo "not ok $number $test"
			failed=1 ;;
		esac
	done
	exit $failed
}
