#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# In the guest: print what the model does, as lines KEY=VALUE. Each argument is a part to run.
set -eu

# The share of samples in inner() that have the three callers, on each CPU in turn.
call_stacks()
{
	key=$1 event=$2
	for cpu in 0 1; do
		perf record -q --no-buildid --no-bpf-event -e "$event" -c 100003 --call-graph lbr \
			-o data taskset -c "$cpu" ./probe spin
		perf script -i data -F ip,sym | awk -v RS= -v key="$key-on-cpu$cpu" '
			$2 == "inner" { all++; true += $4 $6 $8 == "middleoutermain" }
			END { print key "=" (all > 100 ? 100 * true / all : 0) "%" }'
	done
}

branches()
{
	perf record -q --no-buildid --no-bpf-event -e cycles:u -c 100003 -j any,u,save_type \
		-o data ./probe spin
	perf script -i data -F brstacksym | tr -s ' ' '\n' |
		sed -nE 's,^(inner|middle)\+[^/]*/(inner|middle)\+.*/([A-Z]+)/.*,\1>\2:\3,p' |
		sort | uniq -c | sort -rn | awk 'NR == 1 { print "commonest-branch=" $2 }'
}

# One of Linux's scripts. Debian's perf is stripped, so a wrapper supplies its workload as a
# program. It also lowers the sample rate, since they print every sample. A task's event gets no
# turn while a CPU-wide one has another filter, so like Linux 7.3's scripts it tries again.
linux_script()
{
	mkdir -p bin
	cat >bin/perf <<-'END'
		#!/bin/sh
		case $* in
		*" perf test -w brstack") set -- $(echo "$*" | sed 's, perf test .*, /tmp/brstack,') ;;
		"test -vv -F Symbols") exec nm /tmp/brstack ;;
		esac
		case $* in
		record*" -o- "*) exec /usr/bin/perf "$@" ;;
		record*" -c "*) ;;
		record*) shift && set -- record -F 200 --no-bpf-event "$@" ;;
		*) exec /usr/bin/perf "$@" ;;
		esac
		for try in 1 2 3 4 5; do
			said=$(/usr/bin/perf "$@" 2>&1) || break
			case $said in *" samples) ]"*) exit 0 ;; esac
			echo "[No samples in try $try]" >&2
		done
		echo "$said" >&2
		exit 1
	END
	chmod +x bin/perf
	PATH=$PWD/bin:$PATH bash "shell/$1.sh" >log 2>&1 && status=0 || status=$?
	echo "$1.sh=status $status"
	sed -n 's/^/# /; /\[[A-Z][a-z]/p' log | cut -c-200 >&2
}

machine()
{
	sed -n 's/^vendor_id.*: /vendor=/p' /proc/cpuinfo
	echo "isolation=$(grep -qw pti /proc/cpuinfo && echo on || echo off)"
	echo "real-time=$(uname -v | grep -q PREEMPT_RT && echo yes || echo no)"
	awk '$2 == "/src" { print "shared-by=" $3 }' /proc/mounts
	echo "checkout=$(touch /src/README 2>/dev/null && echo writable || echo read-only)"
	echo "written=by the guest" >/mnt/written
}

modprobe msr allow_writes=on
for part; do
	case $part in
	counters | no-ring | suspend | remap | patching) ./probe "$part" ;;
	ring) chrt -f 1 ./probe ring ;;
	driver)
		call_stacks call-stacks cycles:u
		branches
		./probe xsaves
		;;
	precise)
		./probe precise
		call_stacks most-precise-call-stacks cycles:uP
		perf evlist -v -i data | sed -n 's/.*precise_ip: \([0-9]\).*/highest-precision=\1/p'
		;;
	machine) machine ;;
	record_lbr | test_brstack) linux_script "$part" ;;
	esac
done
