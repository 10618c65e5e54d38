# SPDX-License-Identifier: GPL-2.0
"""The lab: a Debian root, a QEMU with an LBR model, kernels, and a guest."""
