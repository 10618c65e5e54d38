# SPDX-License-Identifier: GPL-2.0

## accuracy       compare every sample of each workload with the emulator's shadow stack
accuracy:
	@tools/accuracy/accuracy measure

## replay         run the unwinder on recorded samples, on the host
replay:
	@tools/accuracy/accuracy replay

.PHONY: accuracy replay
