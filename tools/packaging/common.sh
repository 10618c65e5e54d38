# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh
# What both ways to install share. They run at the top of the checkout.

die()
{
	echo "lbr_callstack: $*" >&2
	exit 1
}

module_version()
{
	sed -n 's/^#define LBR_CS_VERSION.*"\(.*\)"/\1/p' arch/x86/events/intel/lbr_callstack/version.h
}

# Copy all that builds the module into $1, without what an earlier build left.
copy_module_source()
{
	mkdir -p "$1"
	tar -c --exclude-from=.gitignore Makefile Kconfig arch include |
		tar -x --no-same-owner --no-same-permissions -C "$1"
}
