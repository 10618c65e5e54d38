# SPDX-License-Identifier: GPL-2.0
# build-rpm defines module_version, and lays the built files out in the source directory.
%global debug_package %{nil}
%global _build_id_links none

Name:           lbr-callstack
Version:        %{module_version}
Release:        1
Summary:        Whole user call chains without frame pointers - profiling command
License:        GPL-2.0-only
ExclusiveArch:  x86_64
Requires:       kmod
Requires:       python3
Recommends:     %{name}-dkms
Recommends:     elfutils-debuginfod-client
Recommends:     perf
Recommends:     python3-protobuf

%description
The lbr_callstack module gives perf, bpftrace and BCC whole user call chains
for programs built without frame pointers.

This package holds the guide, and the lbr-callstack command. It records flame
graphs and pprof profiles, and says whether a machine gives whole chains.

%package dkms
Summary:        Whole user call chains without frame pointers - kernel module
BuildArch:      noarch
Requires:       dkms
Requires:       gcc
Requires:       make
Requires(preun): dkms
Requires(posttrans): dkms
Recommends:     %{name}
Recommends:     kernel-devel

%description dkms
The lbr_callstack module gives perf, bpftrace and BCC whole user call chains
for programs built without frame pointers, on any x86-64 machine. It uses
Intel's Last Branch Record (LBR) where there is one.

This package holds the module's source, which DKMS builds for each kernel.

%install
mkdir -p "%{buildroot}"
cp -a "%{_sourcedir}/usr" "%{buildroot}"

# Debian's rpm lacks systemd's macros. The unit is never enabled here.
%post
[ ! -d /run/systemd/system ] || systemctl daemon-reload || :

%preun
if [ "$1" -eq 0 ] && [ -d /run/systemd/system ]; then
	systemctl disable --now lbr-callstack.service || :
fi

%postun
if [ "$1" -ge 1 ] && [ -d /run/systemd/system ]; then
	systemctl try-restart lbr-callstack.service || :
fi

# An upgrade runs the old package's preun after the new one's post, so this comes later still.
%posttrans dkms
dkms add lbr_callstack/%{version} 2>/dev/null || :
for makefile in /lib/modules/*/build/Makefile; do
	[ -f "$makefile" ] || continue
	release=$(basename "$(dirname "$(dirname "$makefile")")")
	dkms install lbr_callstack/%{version} -k "$release" ||
		echo "lbr_callstack: Linux $release will not have the module." >&2
done

%preun dkms
# In a chroot, the loaded module is the host's.
if [ "$1" -eq 0 ] && [ -f /sys/module/lbr_callstack/initstate ] && [ / -ef /proc/1/root ]; then
	rmmod lbr_callstack || echo "lbr_callstack is in use, and stays loaded." >&2
fi
dkms remove lbr_callstack/%{version} --all || :

%files
/usr/bin/lbr-callstack
/usr/lib/systemd/system/lbr-callstack.service
/usr/libexec/lbr-callstack
/usr/share/lbr-callstack
/usr/share/man/man1/lbr-callstack.1*
%doc /usr/share/doc/lbr-callstack
%license /usr/share/licenses/lbr-callstack

%files dkms
/usr/src/lbr_callstack-%{version}
