# SPDX-License-Identifier: GPL-2.0
"""Facts about this machine that any user may read. Nothing here reaches the CPU's registers."""

from __future__ import annotations

import ctypes
import gzip
import os
import re
import struct
import subprocess
from pathlib import Path

from . import MODULE

SYSFS = f"sys/kernel/{MODULE}"
SWITCH = f"{SYSFS}/enabled"
PMUS = [f"sys/bus/event_source/devices/{name}" for name in ("cpu", "cpu_core", "cpu_atom")]
# Of several files with one name, modprobe reads the one in the last of these.
MODPROBE_DIRECTORIES = [f"{top}/modprobe.d"
                        for top in ("lib", "usr/lib", "usr/local/lib", "run", "etc")]
ADMIN_PATH = {"PATH": "/usr/sbin:/sbin:/usr/bin:/bin"}

# The type and config of a perf event.
CYCLES = (0, 0)
DUMMY = (1, 9)


class Machine:
    def __init__(self, root: Path = Path("/")) -> None:
        self.root = root
        self.release = self.read("proc/sys/kernel/osrelease")
        self.modules = f"lib/modules/{self.release}"
        first_cpu = self.read("proc/cpuinfo").split("\n\n")[0]
        self.cpu = dict(re.findall(r"^(.+?)\s*: (.*)$", first_cpu, re.MULTILINE))
        self.flags = self.cpu.get("flags", "").split()

    @property
    def loaded(self) -> bool:
        return (self.root / SYSFS).is_dir()

    def read(self, name: str) -> str:
        """A file's text, or nothing if it is missing or closed to this user."""
        try:
            data = (self.root / name).read_bytes()
        except OSError:
            return ""
        if name.endswith(".gz"):
            data = gzip.decompress(data)
        return data.decode(errors="replace").strip()

    def number(self, name: str) -> int | None:
        text = self.read(name)
        return int(text) if text else None

    def counter(self, name: str) -> int | None:
        return self.number(f"{SYSFS}/{name}")

    def cut_counters(self) -> dict[str, int]:
        return {path.name.removeprefix("cut_"): self.counter(path.name) or 0
                for path in sorted((self.root / SYSFS).glob("cut_*"))}

    def pmu_file(self, name: str) -> str | None:
        return next((f"{pmu}/{name}" for pmu in PMUS if (self.root / pmu / name).exists()), None)

    def switch(self) -> int | None:
        return self.number(SWITCH)

    def config(self) -> str:
        places = ("proc/config.gz", f"boot/config-{self.release}", f"{self.modules}/config",
                  f"{self.modules}/build/.config")
        return next(filter(None, map(self.read, places)), "")

    def module_file(self) -> Path | None:
        found = re.search(rf"^(\S*/{MODULE}\.ko[.\w]*):", self.read(f"{self.modules}/modules.dep"),
                          re.MULTILINE)
        return self.root / self.modules / found[1] if found else None

    def demands_signature(self) -> bool:
        lockdown = self.read("sys/kernel/security/lockdown")
        return (self.read("sys/module/module/parameters/sig_enforce") == "Y"
                or bool(re.search(r"\[(integrity|confidentiality)\]", lockdown)))

    def is_signed(self, module: Path) -> bool:
        return bool(subprocess.run(["modinfo", "-F", "sig_id", str(module)], env=ADMIN_PATH,
                                   capture_output=True).stdout.strip())

    def forbids_unsupported_modules(self) -> str | None:
        """The name of the file in modprobe.d by which SLES refuses other vendors' modules."""
        files = {path.name: f"{directory}/{path.name}" for directory in MODPROBE_DIRECTORIES
                 for path in (self.root / directory).glob("*.conf")}
        settings = [(name, value) for name in sorted(files) for value in re.findall(
            r"^\s*allow_unsupported_modules\s+(\S+)", self.read(files[name]), re.MULTILINE)]
        return settings[-1][0] if settings and settings[-1][1] in ("0", "no") else None

    def may_monitor(self) -> bool:
        """Whether kernel.perf_event_paranoid does not bind this user."""
        sys_admin, perfmon = 1 << 21, 1 << 38
        capabilities = re.findall(r"CapEff:\s*(\w+)", self.read("proc/self/status"))[0]
        return bool(int(capabilities, 16) & (sys_admin | perfmon))

    def is_tracepoint(self, event: str) -> bool:
        return os.path.isdir(self.root / "sys/kernel/tracing/events" / event.replace(":", "/"))

    def samples_cgroups(self) -> bool:
        """perf needs a hierarchy with its controller, which version 2 always has."""
        return bool(re.search(r" cgroup2 | cgroup \S*\bperf_event", self.read("proc/mounts")))

    def perf_refusal(self, event: tuple[int, int] = DUMMY) -> str | None:
        """Why this user may not open even an idle sampling @event on itself.

        Only the kernel knows: distributions give perf_event_paranoid meanings
        of their own, and seccomp and security modules have a say too.
        """
        perf_event_open, size, period = 298, 64, 1 << 30
        disabled, exclude_kernel, exclude_guest = 1 << 0, 1 << 5, 1 << 20
        attr = struct.pack("IIQQ16xQ16x", event[0], size, event[1], period,
                           disabled | exclude_kernel | exclude_guest)
        pid, cpu, group, flags = map(ctypes.c_long, (0, -1, -1, 0))
        libc = ctypes.CDLL(None, use_errno=True)
        descriptor = libc.syscall(perf_event_open, attr, pid, cpu, group, flags)
        if descriptor < 0:
            return os.strerror(ctypes.get_errno())
        os.close(descriptor)
        return None
