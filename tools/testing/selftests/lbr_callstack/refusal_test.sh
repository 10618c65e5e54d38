#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# On a machine whose LBR is missing or records nothing, loading fails and says why.
# run_tests calls the tests by name.
# shellcheck disable=SC2317

# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"

log_lines()
{
	dmesg | grep 'lbr_callstack: ' | grep -v taint
}

fails_with_enodev()
{
	echo "$error"
	echo "$error" | grep -q 'No such device'
}

logs_one_line_with_the_cause()
{
	echo "$logged"
	[ "$(echo "$logged" | wc -l)" -eq 1 ]
	echo "${logged#*lbr_callstack: }" | grep -qE 'LBR|PMU|Intel'
}

leaves_nothing_behind()
{
	for path in "$PMU_DIR/lbr_callstack" /sys/kernel/lbr_callstack /sys/module/lbr_callstack; do
		echo "$path"
		[ ! -e "$path" ]
	done
}

[ "$(id -u)" -eq 0 ] || skip_all "must run as root"
[ -e "$PMU_DIR/lbr_callstack" ] && skip_all "this machine has a working LBR"
modinfo lbr_callstack >/dev/null 2>&1 || skip_all "lbr_callstack is not installed"

earlier=$(log_lines | wc -l)
if error=$(LC_ALL=C modprobe lbr_callstack 2>&1); then
	modprobe -r lbr_callstack
	[ -e "$PMU_DIR/caps/branches" ] && skip_all "this machine has a working LBR"
fi
logged=$(log_lines | tail -n "+$((earlier + 1))")

run_tests "fails_with_enodev logs_one_line_with_the_cause leaves_nothing_behind" "$@"
