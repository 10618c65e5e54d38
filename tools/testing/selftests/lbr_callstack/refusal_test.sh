#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Loading on a machine whose LBR is missing or records nothing, and the parameter "lbr".
# run_tests calls the tests by name.
# shellcheck disable=SC2317

# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"

FILES=/sys/kernel/lbr_callstack

log_lines()
{
	dmesg | grep 'lbr_callstack: ' | grep -v taint
}

# load [PARAMETER]: set $error and $logged, and ignore the machine's own options.
load()
{
	[ ! -d $FILES ] || rmmod lbr_callstack
	earlier=$(log_lines | wc -l)
	error=$(LC_ALL=C modprobe -C /dev/null lbr_callstack "$@" 2>&1) || true
	logged=$(log_lines | tail -n "+$((earlier + 1))")
	printf '%s\n' "$error" "$logged"
}

names_the_cause()
{
	[ "$(echo "$1" | wc -l)" -eq 1 ]
	echo "$1" | grep -qE 'LBR|Intel'
}

require_fails_with_enodev()
{
	load lbr=require
	echo "$error" | grep -q 'No such device'
}

require_logs_one_line_with_the_cause()
{
	load lbr=require
	names_the_cause "${logged#*no call-stack LBR: }"
}

require_leaves_nothing_behind()
{
	load lbr=require
	for path in "$PMU_DIR/lbr_callstack" $FILES /sys/module/lbr_callstack; do
		echo "$path"
		[ ! -e "$path" ]
	done
}

auto_loads_and_says_why_it_has_no_ring()
{
	load
	[ "$(cat /sys/module/lbr_callstack/parameters/lbr)" = auto ]
	[ "$(cat $FILES/ring_depth)" -eq 0 ]
	names_the_cause "$(cat $FILES/ring_absence)"
	echo "$logged" | grep -qF "$(cat $FILES/ring_absence)"
}

off_is_the_cause_if_given()
{
	load lbr=off
	grep lbr=off $FILES/ring_absence
}

switch_has_all_its_names()
{
	load
	echo on >$FILES/enabled
	[ "$(cat $FILES/enabled)" -eq 1 ]
	[ ! -d "$PMU_DIR" ] || [ "$(cat "$PMU_DIR/lbr_callstack")" -eq 1 ]
}

unknown_mode_is_refused()
{
	load lbr=maybe
	[ ! -d $FILES ]
	echo "$logged" | grep -q 'auto, off or require'
}

restore()
{
	[ ! -d $FILES ] || rmmod lbr_callstack
	[ -z "$mode" ] || modprobe lbr_callstack lbr="$mode" enable="$enabled"
}

[ "$(id -u)" -eq 0 ] || skip_all "must run as root"
modinfo -n lbr_callstack 2>/dev/null | grep -q '\.ko' || skip_all "lbr_callstack is not a module"
[ -d $FILES ] && [ "$(cat $FILES/ring_depth)" -ne 0 ] && skip_all "this machine has a working LBR"

mode=$(cat /sys/module/lbr_callstack/parameters/lbr 2>/dev/null)
enabled=$(cat $FILES/enabled 2>/dev/null)
trap restore EXIT
load >/dev/null
[ -d $FILES ] && [ "$(cat $FILES/ring_depth)" -ne 0 ] && skip_all "this machine has a working LBR"

run_tests "require_fails_with_enodev require_logs_one_line_with_the_cause
	require_leaves_nothing_behind auto_loads_and_says_why_it_has_no_ring
	off_is_the_cause_if_given switch_has_all_its_names unknown_mode_is_refused" "$@"
