# SPDX-License-Identifier: GPL-2.0

## test           run the linters and a cross-section of the tests; SUITES="a b*" picks some
## test-matrix    run the selftests on every kernel, CPU and model switch; SUITES as above
test test-matrix:
	@set -f; tools/testing/run_suites.py $@ $(SUITES)

## selftest       run the selftests on this machine, as root, and write a report
selftest:
	@tools/testing/selftest

.PHONY: test test-matrix selftest
