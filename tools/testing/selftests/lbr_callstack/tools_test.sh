#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Stock perf and bpftrace show the whole chain of a program without frame pointers.
# run_tests calls the tests by name.
# shellcheck disable=SC2317

here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=lib.sh
. "$here/lib.sh"

COUNTERS=/sys/kernel/lbr_callstack
SWITCH=$PMU_DIR/lbr_callstack
[ -d "$PMU_DIR" ] || SWITCH=$COUNTERS/enabled
CGROUP=lbr_callstack_tools_test
ROUNDS=1000
MIN_CHAINS=100

# Reads "perf script -F ip,sym". Of the chains in inner(), 99% must be whole, and none false.
judge_chains()
{
	awk -v RS= -F '\n' -v least="$MIN_CHAINS" '
	{
		chain = ""
		for (i = 1; i <= NF; i++) {
			split($i, word, " ")
			if (word[1] == "fff")
				chain = chain " cut"
			else if (length(word[1]) < 16)
				chain = chain " " word[2]
		}
	}
	chain !~ /^ inner/ { next }
	{ total++ }
	chain ~ /^ inner middle outer main [^ ]+ [^ ]+ _start$/ { whole++; next }
	chain !~ /^ inner( middle( outer( main( [^ ]+)?( [^ ]+)?)?)?)? cut$/ {
		print "false:" chain
		wrong++
	}
	END {
		print total + 0 " chains, " whole + 0 " whole, " wrong + 0 " false"
		exit wrong || total < least || whole * 100 < total * 99
	}'
}

has_ring()
{
	[ "$(cat $COUNTERS/ring_depth)" -gt 0 ]
}

record()
{
	skip_without perf
	perf record -o perf.data --quiet --no-buildid --no-buildid-cache --no-bpf-event "$@"
}

record_and_judge()
{
	record "$@"
	perf script -i perf.data -F ip,sym | judge_chains
}

# Until the test ends.
start_program()
{
	taskset -c 0 ./nested >/dev/null 2>&1 &
	program=$!
	trap 'kill $program' EXIT
}

# Prints its input, which must name the program's functions from the inside out.
shows_callers()
{
	tee output
	tr -s '\n' ' ' <output | grep -q 'inner.* middle.* outer.* main.* _start'
}

record_g()
{
	record_and_judge -g -e "$event" -c "$period" ./nested "$ROUNDS"
	perf report -i perf.data --stdio --no-children -g callee --comms nested |
		sed 's/--/ /g' | shows_callers
}

# With no event named, perf picks the most precise one that it can get.
record_lbr()
{
	has_ring || skip "the module uses no LBR here"
	record_and_judge --call-graph lbr -c "$period" ./nested "$ROUNDS"
}

record_cpu_clock()
{
	start_program
	record_and_judge -g -e cpu-clock -F 500 -p "$program" sleep 2
}

record_tracepoint()
{
	record_and_judge -g -e syscalls:sys_enter_getppid ./nested "$ROUNDS"
}

record_all_cpus()
{
	graph=lbr
	has_ring || graph=fp
	record_and_judge -a --call-graph $graph -e "$event" -c "$period" --synth=no ./nested "$ROUNDS"
}

record_one_cpu()
{
	record_and_judge -C 0 -g -e "$event" -c "$period" --synth=no taskset -c 0 ./nested "$ROUNDS"
}

record_group()
{
	record_and_judge -g -e "{$event,$other_event}" -c $((2 * period + 1)) ./nested "$ROUNDS"
}

record_cgroup()
{
	mkdir -p "/sys/fs/cgroup/$CGROUP"
	trap 'rmdir /sys/fs/cgroup/$CGROUP' EXIT
	record_and_judge -a -g -e "$event" -c "$period" -G "$CGROUP" --synth=no \
		sh -c "echo 0 >/sys/fs/cgroup/$CGROUP/cgroup.procs; exec ./nested $ROUNDS"
}

record_deferred()
{
	grep -qw unwind_user /proc/kallsyms || skip "the kernel has no deferred unwinding"
	record_and_judge --call-graph fp,defer -e syscalls:sys_enter_getppid ./nested "$ROUNDS"
}

# It draws once a second for as long as its input stays open, and until its reader leaves.
top_g()
{
	skip_without perf
	start_program
	mkfifo keys
	timeout 120 perf top --stdio --no-children -g -d 1 -e "$event" -c $((10 * period)) \
		-p "$program" -K <>keys | sed '/ _start/q' | shows_callers
}

trace()
{
	skip_without perf
	perf trace --call-graph fp -e getppid ./nested 50 2>&1 | tail -n 20 | shows_callers
}

bpftrace_ustack()
{
	skip_without bpftrace
	start_program
	bpftrace -e "tracepoint:syscalls:sys_enter_getppid /pid == $program/ {
		@hits++;
		if (@hits == 100) { print(ustack); exit(); }
	}" | shows_callers
}

[ "$(id -u)" -eq 0 ] || skip_all "must run as root"
[ -e "$SWITCH" ] || modprobe lbr_callstack || skip_all "lbr_callstack does not load"

if [ -e "$PMU_DIR/events/cpu-cycles" ]; then
	event=cycles other_event=instructions period=100003
else
	event=cpu-clock other_event=task-clock period=250007
fi

work=$(mktemp -d)
before=$(cat "$SWITCH")
trap 'echo "$before" >"$SWITCH"; rm -r "$work"' EXIT
cp "$here/program_nested" "$work/nested"
cd "$work" || exit
echo 1 >"$SWITCH"

run_tests "record_g record_lbr record_cpu_clock record_tracepoint record_all_cpus record_one_cpu
	record_group record_cgroup record_deferred top_g trace bpftrace_ustack" "$@"
