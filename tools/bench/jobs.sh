#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Jobs of many processes: jobs.sh script|tools|build SIZE

case $1 in
script)
	for round in $(seq $(($2 * 15))); do
		grep -i "$round" workload.c | sed 's/[aeiou]/-/g' | sort | wc -l
		gawk '{ words += NF } END { print words }' workload.c
	done
	;;
tools)
	for round in $(seq $(($2 * 8))); do
		sed "s/static/$round/" workload.c | gzip | gzip -d | mawk '{ n += NF } END { print n }'
		find /usr/share/doc/perl* | tar -c -T - --no-recursion 2>&1 | wc -c
	done
	;;
build)
	seq "$2" | xargs -P 4 -I N gcc -O1 -pthread -o built-N workload.c
	;;
esac
