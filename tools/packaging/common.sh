# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh
# What all ways to install share. They run at the top of the checkout.

die()
{
	echo "lbr_callstack: $*" >&2
	exit 1
}

module_version()
{
	find arch -name version.h -exec sed -n 's/^#define LBR_CS_VERSION.*"\(.*\)"/\1/p' {} +
}

# Copy all that builds the module into $1, without what an earlier build left.
copy_module_source()
{
	mkdir -p "$1"
	tar -c --exclude-from=.gitignore Makefile Kconfig arch include |
		tar -x --no-same-owner --no-same-permissions -C "$1"
}

# Make $1 a source tree for DKMS.
install_module_source()
{
	mkdir -p "$1"
	sed "s/#MODULE_VERSION#/$(module_version)/" tools/packaging/dkms.conf >"$1/dkms.conf"
	copy_module_source "$1"
}

# Compile the command's programs into the directory $1.
build_command()
{
	make -s -C tools/lbr-callstack -j2 O="$1" || die "the command could not be built, so nothing was changed.
On Debian or Ubuntu, it needs:
    sudo apt-get install gcc libdw-dev libdebuginfod-dev libiberty-dev libzstd-dev
On Fedora or RHEL:
    sudo dnf install gcc elfutils-devel elfutils-debuginfod-client-devel binutils-devel"
}

# Install the command, its man page and its unit under the prefix $2 of the root $1.
# Its programs have been built in $3.
install_command()
{
	from=tools/lbr-callstack
	rm -rf "$1$2/share/lbr-callstack" "$1$2/libexec/lbr-callstack"
	install -D -m 755 -t "$1$2/libexec/lbr-callstack" "$3"/lbr-callstack-*
	install -D -m 755 -t "$1$2/share/lbr-callstack" $from/lbr-callstack
	install -D -m 644 -t "$1$2/share/lbr-callstack/lbr_callstack" $from/lbr_callstack/*.py \
		$from/lbr_callstack/*.css $from/lbr_callstack/*.js $from/lbr_callstack/version.h
	install -D -m 644 -t "$1$2/share/man/man1" $from/lbr-callstack.1
	mkdir -p "$1$2/bin" "$1$2/lib/systemd/system"
	rm -f "$1$2/bin/lbr-callstack"
	ln -sr "$1$2/share/lbr-callstack/lbr-callstack" "$1$2/bin"
	sed "s|^ExecStart=/usr/bin/lbr-callstack|ExecStart=\"$2/bin/lbr-callstack\"|" \
		$from/lbr-callstack.service >"$1$2/lib/systemd/system/lbr-callstack.service"
}

# Run a command as root.
as_root()
{
	if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}
