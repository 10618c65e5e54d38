# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh
# What the test scripts share. A test is a function, and runs in a subshell.

helpers=$(dirname "$0")/../kselftest/ktap_helpers.sh
if [ ! -e "$helpers" ]; then
	echo "# SKIP needs ktap_helpers.sh, from Linux 6.8 or later"
	exit 4
fi
# shellcheck source=/dev/null
. "$helpers"

PMU_DIR=/sys/bus/event_source/devices/cpu
[ -d ${PMU_DIR}_core ] && PMU_DIR=${PMU_DIR}_core

skip_all()
{
	ktap_skip_all "$1"
	exit "$KSFT_SKIP"
}

# skip REASON: from a test.
skip()
{
	echo "$1"
	exit "$KSFT_SKIP"
}

skip_without()
{
	command -v "$1" >/dev/null || skip "$1 is not installed"
}

# run_tests "TEST..." [-r TEST]...: as with the C tests, -r picks single ones.
run_tests()
{
	tests=$1 chosen=''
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
	ktap_print_header
	ktap_set_plan $#
	for test; do
		output=$(set -e; "$test" 2>&1)
		case $? in
		0)
			ktap_test_pass "$test" ;;
		"$KSFT_SKIP")
			ktap_test_skip "$test ($output)" ;;
		*)
			printf '%s\n' "$output" | while IFS= read -r line; do
				# The helper leaves its argument unquoted.
				set -f
				ktap_print_msg "$line"
			done
			ktap_test_fail "$test" ;;
		esac
	done
	ktap_finished
}
