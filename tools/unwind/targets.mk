# SPDX-License-Identifier: GPL-2.0

UNWIND_MAKE := tools/lab/lab run -- make -s -j2 -f tools/unwind/Makefile

## bench-unwind   time the unwinder against libunwind, on the host
bench-unwind:
	@$(UNWIND_MAKE) build/unwind/bench
	@tools/lab/lab run -- build/unwind/bench

.PHONY: bench-unwind
