# SPDX-License-Identifier: GPL-2.0

## soak           race everything on the debug kernel; DURATION=1h (default 10m), VM_OPTIONS=--icount
soak: export SOAK_DURATION = $(or $(DURATION),10m)
soak:
	@tools/soak/soak.py --duration="$$SOAK_DURATION" $(VM_OPTIONS)

.PHONY: soak
