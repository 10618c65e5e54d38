# SPDX-License-Identifier: GPL-2.0

## check          run the unit tests and the layer check: no root, no lab, under a minute
## test           run those, the linters and a cross-section in the lab; SUITES="a b*" picks
## test-matrix    run the selftests on every kernel, CPU and model switch; SUITES as above
check test test-matrix:
	@set -f; tools/testing/run_suites.py $@ $(SUITES)

## selftest       run the selftests on this machine, as root, and write a report
selftest:
	@tools/testing/selftest

.PHONY: check test test-matrix selftest
