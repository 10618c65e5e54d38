#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# The benchmark inside the guest. Each line of results is
#   MODE WORKLOAD UNITS ACCESSES XSTATE INSTRUCTIONS [SAMPLES BYTES [WORKERS]]
# Arguments are the sections to run. Each writes /mnt/SECTION.
set -eu

MODULE=/sys/kernel/lbr_callstack
SWITCH=$MODULE/enabled
# Long enough that switching workloads take no sample.
NEVER=2000000000
PERIOD=50021
SPARSE=1000003
# In seconds. The kernel gathers what kfree_rcu() is given for five before a worker frees it.
FREEING_DELAY=7

cp workload workers nmis /tmp
cd /tmp
# Whether a huge page happens to be free would change the count by millions.
echo never >/sys/kernel/mm/transparent_hugepage/enabled

loaded=auto counter='' target=''
load()
{
	if [ "$1" != "$loaded" ]; then
		rmmod lbr_callstack
		modprobe lbr_callstack "lbr=$1"
		loaded=$1
	fi
}

# record MODE PERIOD COMMAND...: run COMMAND as that mode profiles it. MODE-a is on all CPUs.
record()
{
	mode=$1 every=$2 buffer=-m8M lbr=auto scope=
	shift 2
	[ "$mode" = "${mode%-a}" ] || scope=-a
	[ -z "$target" ] || scope=-p$target
	case ${mode%-a} in
	none) on=0 graph= ;;
	idle) on=1 graph= ;;
	fp) on=0 graph=fp ;;
	dwarf) on=0 graph=dwarf ;;
	mainline) on=0 graph=lbr ;;
	module) on=1 graph=fp ;;
	no-lbr) on=1 graph=fp lbr=off ;;
	module-lbr) on=1 graph=lbr ;;
	esac
	# Buffers are big enough that perf writes only after the measurement.
	# Its search for build IDs, which -B skips, is what counts the samples.
	if [ "$every" = $NEVER ]; then
		buffer=-Bm1M
	elif [ -n "$counter" ]; then
		# An RCU callback frees the buffer, and would be counted if it interrupted a worker.
		buffer=-m1M
	elif [ "$mode" = dwarf ]; then
		every=$((every * 4)) buffer=-m32M
	fi
	load $lbr
	echo "$on" >$SWITCH
	if [ -z "$graph" ]; then
		# perf keeps its own work at each switch for a second after the last event.
		sleep 2
		"$@"
	elif ! $counter perf record -N --no-bpf-event -o perf.data "$buffer" -e cycles:u -c "$every" \
		$scope --call-graph "$graph" -- "$@" 2>log; then
		cat log >&2
		exit 1
	fi
}

switch_between()
{
	for mode in $modes; do
		record "$mode" $NEVER ./workload "$@" >result
		sed "s/^/$mode /" result
	done
}

switches()
{
	modes="none idle fp fp-a mainline module module-a module-lbr no-lbr"
	switch_between loop-2 loop-12 loop-40 return-2 return-12 return-40 syscall fork-exec
	# Samples of code that has unwind tables must not start the tracking.
	record module $PERIOD ./workload return-12 return-12 >result
	echo "module-sampled $(tail -n 1 result)"
}

samples_taken()
{
	sed -n 's/.*(\([0-9]*\) samples).*/\1/p' log
}

sample()
{
	for mode in $modes; do
		record "$mode" "$period" ./workload "$@" >result
		if [ "$mode" = none ]; then
			echo "$mode $(cat result)"
		else
			echo "$mode $(cat result) $(samples_taken) $(stat -c %s perf.data)"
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
	modes="none fp dwarf mainline module module-lbr no-lbr" period=$PERIOD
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

# Print the instructions that all the kernel's workers run during COMMAND and to clean up after it,
# but not to clean up after earlier ones. New workers inherit the counter from kthreadd, task 2.
in_workers()
{
	sleep $FREEING_DELAY
	perf stat -x, -o counted -e instructions:k -p "2,$(pgrep -d, -P 2 kworker)" -- \
		sh -c "\"\$@\" && sleep $FREEING_DELAY" sh "$@" >/dev/null &&
		sed -n 's/^\([0-9][0-9]*\),.*/\1/p' counted
}

# With so few samples the machine's total would be all noise, so NMIs and workers are counted.
job()
{
	name=$1 period=$2 size=$3
	shift 3
	cp /src/tools/bench/workload.c /src/tools/bench/jobs.sh .
	# Keep the per-CPU lists of free pages short. Otherwise thousands of pages that others have
	# freed wait there, and a worker may or may not be the one who pays for draining them.
	echo 1000000 >/proc/sys/vm/percpu_pagelist_high_fraction
	for mode in fp-a mainline-a module-a no-lbr-a; do
		# The module has seen the files before.
		case $mode in module-a | no-lbr-a) record "$mode" "$period" "$@" 1 >/dev/null ;; esac
		before=$(./nmis)
		counter=in_workers
		record "$mode" "$period" "$@" "$size" >result
		counter=
		after=$(./nmis)
		echo "$mode $name $((${after% *} - ${before% *})) 0 0 $((${after#* } - ${before#* }))" \
			"$(samples_taken) 0 $(cat result)"
	done
}

# Each command takes one more argument, which is how much to do.
processes()
{
	# The brief run shows what a recording pays at its start: cold rows, and the scan of processes.
	job brief-script $SPARSE 10 sh jobs.sh script
	job script $SPARSE 50 sh jobs.sh script
	job tools $SPARSE 13 sh jobs.sh tools
	job workers-10 $((SPARSE / 5)) 5 ./workers 10
	job workers-100 $((SPARSE / 5)) 5 ./workers 100
}

build()
{
	job build $SPARSE 2 sh jobs.sh build
}

# attached MODE NAME: sample the last background job, first unmeasured, and then for 1,000 samples.
attached()
{
	for wanted in 300 1000; do
		before=$(./nmis)
		target=$!
		# shellcheck disable=SC2016
		record "$1" $PERIOD sh -c 'kill -CONT "$1"
			until [ "$(./nmis | cut -d " " -f 1)" -gt "$2" ]; do sleep 0.1; done
			kill -STOP "$1"' sh $! $((${before% *} + wanted))
		target=
		after=$(./nmis)
	done
	echo "$1 $2 $((${after% *} - ${before% *})) 0 0 $((${after#* } - ${before#* }))" \
		"$(samples_taken) $(stat -c %s perf.data)"
}

# once_warm NAME MODES COMMAND...: the command prints a line when it is warm, and never ends.
once_warm()
{
	name=$1 modes=$2
	shift 2
	rm -f output
	"$@" >output &
	until [ -s output ]; do sleep 0.5; done
	kill -STOP $!
	for each in $modes; do
		attached "$each" "$name"
	done
	kill -KILL $!
}

# "fp" is the limit here: the same program with frame pointers, and so at the same depth.
warm()
{
	cp /mnt/deep /mnt/deep-with-frame-pointers /mnt/Deep.class /src/tools/bench/warm/deep.* .
	once_warm tables fp ./deep-with-frame-pointers
	once_warm tables "module no-lbr" ./deep
	once_warm python "fp module no-lbr" python3 -X perf deep.py
	once_warm node "fp module no-lbr" node deep.js
	once_warm java fp java -XX:+PreserveFramePointer Deep
	once_warm java "module no-lbr" java Deep
}

threads()
{
	modes="none fp mainline module module-lbr no-lbr"
	switch_between threads-100 threads-1000
	modes="none module" period=20011
	sample spin-100
	sample spin-1000
}

chains()
{
	echo $(($(cat $MODULE/chains_whole) + $(cat $MODULE/chains_cut)))
}

bystanders()
{
	modes=none
	switch_between loop-12
	mkdir /sys/fs/cgroup/profiled
	# The pause lets the tables of the running programs be read.
	for mode in fp-cgroup outside-cgroup; do
		perf record -q -B -o perf.data --no-bpf-event -a -g -e cycles:u -c $NEVER \
			-G profiled -- sh -c 'sleep 2; exec ./workload loop-12' >result
		sed "s/^/$mode /" result
		echo 1 >$SWITCH
	done

	before=$(chains)
	bpftrace -q -e 'profile:hz:997 { @[ustack] = count(); }' -c '/tmp/workload loop-12' >result
	echo "bpftrace $(grep ^loop-12 result) $(($(chains) - before)) 0"
	# This shell's children inherit whatever tracking is left.
	sleep 10
	./workload loop-12 >result
	sed 's/^/after-bpftrace /' result
}

memory()
{
	slab=/sys/kernel/slab/lbr_cs_task
	load auto
	echo 1 >$SWITCH
	echo "module memory $(cat $slab/objs_per_slab) 0 0 0 0 $((4096 << $(cat $slab/order)))"
}

for section; do
	case $section in
	switches | samples | warm | processes | build | threads | bystanders | memory)
		"$section" >"/mnt/$section" ;;
	*) echo "there is no section '$section'" >&2; exit 2 ;;
	esac
done
