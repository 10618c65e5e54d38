# SPDX-License-Identifier: GPL-2.0

## soak           race everything on the debug kernel; DURATION=1h (default 10m), VM_OPTIONS=--icount
soak: export SOAK_DURATION = $(or $(DURATION),10m)
soak:
	@tools/soak/soak.py --duration="$$SOAK_DURATION" $(VM_OPTIONS)

## test-faults    fail each of the module's allocations in turn, and then look for leaks
test-faults:
	@tools/soak/run --kernel debug --icount --append kmemleak=on --timeout 14400 -- faults_test

## planted-bugs   plant each bug in a copy, and see a test fail for it; BUGS="a b" picks some
planted-bugs:
	@tools/soak/plant.py $(BUGS)

.PHONY: soak test-faults planted-bugs
