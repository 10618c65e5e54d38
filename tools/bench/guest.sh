#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# The benchmark inside the guest. Each line of output is
#   MODE WORKLOAD UNITS ACCESSES XSTATE INSTRUCTIONS [SAMPLES BYTES]
# Arguments are the sections to run.
set -eu

SWITCH=/sys/bus/event_source/devices/cpu/lbr_callstack
# Long enough that switching workloads take no sample.
NEVER=2000000000
PERIOD=50021

cp workload /tmp
cd /tmp
# Whether a huge page happens to be free would change the count by millions.
echo never >/sys/kernel/mm/transparent_hugepage/enabled

# record MODE PERIOD COMMAND...: run COMMAND as that mode profiles it.
record()
{
	mode=$1 every=$2 buffer=-m8M
	shift 2
	case $mode in
	none) on=0 graph= ;;
	idle) on=1 graph= ;;
	fp) on=0 graph=fp ;;
	dwarf) on=0 graph=dwarf ;;
	mainline) on=0 graph=lbr ;;
	module) on=1 graph=fp ;;
	module-lbr) on=1 graph=lbr ;;
	esac
	# Buffers are big enough that perf writes only after the measurement.
	# Its search for build IDs, which -B skips, is what counts the samples.
	if [ "$every" = $NEVER ]; then
		buffer=-Bm1M
	elif [ "$mode" = dwarf ]; then
		every=$((every * 4)) buffer=-m32M
	fi
	echo "$on" >$SWITCH
	if [ -z "$graph" ]; then
		"$@"
	elif ! perf record -N --no-bpf-event -o perf.data "$buffer" -e cycles:u -c "$every" \
		--call-graph "$graph" -- "$@" 2>log; then
		cat log >&2
		exit 1
	fi
}

switch_between()
{
	for mode in none idle fp dwarf mainline module module-lbr; do
		record $mode $NEVER ./workload "$@" >result
		sed "s/^/$mode /" result
	done
}

switches()
{
	switch_between loop-2 loop-12 loop-40 return-2 return-12 return-40 syscall fork-exec
}

sample()
{
	for mode in $modes; do
		record "$mode" "$period" ./workload "$@" >result
		if [ "$mode" = none ]; then
			echo "$mode $(cat result)"
		else
			echo "$mode $(cat result)" \
			     "$(sed -n 's/.*(\([0-9]*\) samples).*/\1/p' log)" "$(stat -c %s perf.data)"
		fi
	done
}

program()
{
	name=$1
	shift
	# Once unmeasured, to fill the page cache.
	"$@" >/dev/null
	sample --program "$name" "$@"
}

samples()
{
	modes="none fp dwarf mainline module module-lbr" period=$PERIOD
	program sqlite3 sqlite3 :memory: "
		create table t as with recursive n(i) as (select 1 union all
			select i + 1 from n where i < 30000) select i, hex(i * i) s from n;
		create index by_s on t(s);
		select count(*), max(a.s) from t a join t b on a.s = b.s;"
	program python3 python3 -c "
import json, re
for _ in range(8):
    text = json.dumps([{'n': i, 's': str(i) * 3} for i in range(1000)], indent=1)
    json.loads(re.sub(r'\d+', lambda match: match[0][::-1].lstrip('0') or '0', text))"
	program xz xz -c -3 /usr/bin/sqlite3
}

threads()
{
	switch_between threads-100 threads-1000
	modes="none module" period=20011
	sample spin-100
	sample spin-1000
}

bystanders()
{
	echo 1 >$SWITCH
	mkdir /sys/fs/cgroup/profiled
	perf record -q -B -o perf.data --no-bpf-event -a -g -e cycles:u -c $NEVER -G profiled -- \
		./workload loop-12 | sed 's/^/outside-cgroup /'

	bpftrace -q -e 'profile:hz:997 { @[ustack] = count(); }' -c '/tmp/workload loop-12' |
		sed -n 's/^loop-12/bpftrace &/p'
	# This shell's children inherit whatever tracking is left.
	sleep 10
	./workload loop-12 | sed 's/^/after-bpftrace /'
}

memory()
{
	slab=/sys/kernel/slab/lbr_cs_task
	echo 1 >$SWITCH
	echo "module memory $(cat $slab/objs_per_slab) 0 0 0 0 $((4096 << $(cat $slab/order)))"
}

for section; do
	case $section in
	switches | samples | threads | bystanders | memory) "$section" ;;
	*) echo "there is no section '$section'" >&2; exit 2 ;;
	esac
done
