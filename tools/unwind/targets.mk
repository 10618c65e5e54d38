# SPDX-License-Identifier: GPL-2.0

FUZZ_SECONDS ?= 120

## bench-unwind   time the unwinder against libunwind, on the host
bench-unwind:
	@tools/lab/lab run -- make -s -f tools/unwind/Makefile build/unwind/bench
	@tools/lab/lab run -- build/unwind/bench

## fuzz           fuzz the decoder, the unwinder and the ELF reader, each for FUZZ_SECONDS (120)
fuzz:
	@tools/lab/lab run -- tools/unwind/check --fuzz "$(FUZZ_SECONDS)"

.PHONY: bench-unwind fuzz
