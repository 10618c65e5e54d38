# SPDX-License-Identifier: GPL-2.0
proc shout {word} {
	catch {expr {$word + 1}}
	return [regsub -all {[aeiou]} [string toupper $word 0 2] -]
}

foreach word [split [read [open words] 40000]] {
	dict incr seen [shout $word]
}
puts [lsort -stride 2 -dictionary $seen]
