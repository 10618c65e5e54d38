# SPDX-License-Identifier: GPL-2.0
i386_system_ss.add(files(
  'branch.c',
  'clock.c',
  'config.c',
  'counters.c',
  'cpuid.c',
  'lbr.c',
  'lbr-msr.c',
  'msr.c',
  'pebs.c',
  'power.c',
  'shadow.c',
  'shadow-kernel.c',
  'tripwire.c',
  'truth.c',
  'truth-memory.c',
))
