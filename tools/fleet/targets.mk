# SPDX-License-Identifier: GPL-2.0

## bench-collect  count the instructions and the memory that lbr-callstack collect takes
bench-collect:
	@tools/fleet/bench.py

.PHONY: bench-collect
