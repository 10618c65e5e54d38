# SPDX-License-Identifier: GPL-2.0

## bench          count the cost of a switch and a sample, beside mainline, frame pointers and DWARF
bench:
	@tools/bench/bench.py
	@$(MAKE) -s bench-unwind

.PHONY: bench
