#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Short processes, eight for each of as many rounds as the argument says.
for round in $(seq "$1"); do
	word=$(sed -n "${round}s/ .*//p" words)
	grep -F "${word%?}" items.xml | cut -d '"' -f 4 | gawk '{ sum += $1 } END { print sum }'
	head -n 300 words | tr ' ' '\n' | uniq | wc -l
done
