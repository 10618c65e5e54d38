# SPDX-License-Identifier: GPL-2.0

## install        install the module by DKMS, and lbr-callstack under PREFIX (/usr/local)
## uninstall      unload the module, and remove all that install added
## install-command, uninstall-command
##                the same for lbr-callstack alone, as on a machine that only reads profiles
install uninstall install-command uninstall-command:
	@tools/packaging/installer $@

## deb            build the Debian packages into build/
deb:
	@tools/packaging/build-deb

## rpm            build the RPM packages into build/
rpm:
	@tools/packaging/build-rpm

## test-install   install, use and remove the module and its packages
test-install:
	tools/testing/run_suites.py test-matrix "user-install-*"

.PHONY: install uninstall install-command uninstall-command deb rpm test-install
