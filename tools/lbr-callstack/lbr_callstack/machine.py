# SPDX-License-Identifier: GPL-2.0
"""Facts about this machine that any user may read. Nothing here reaches the CPU's registers."""

import ctypes
import gzip
import os
import re
import struct
import subprocess
from pathlib import Path
from typing import Dict, Optional, Tuple

from . import MODULE

SYSFS = f"sys/kernel/{MODULE}"
PMUS = [f"sys/bus/event_source/devices/{name}" for name in ("cpu", "cpu_core", "cpu_atom")]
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

    def number(self, name: str) -> Optional[int]:
        text = self.read(name)
        return int(text) if text else None

    def counter(self, name: str) -> Optional[int]:
        return self.number(f"{SYSFS}/{name}")

    def cut_counters(self) -> Dict[str, int]:
        return {path.name[len("cut_"):]: self.counter(path.name) or 0
                for path in sorted((self.root / SYSFS).glob("cut_*"))}

    def pmu_file(self, name: str) -> Optional[str]:
        return next((f"{pmu}/{name}" for pmu in PMUS if (self.root / pmu / name).exists()), None)

    def switch_file(self) -> str:
        """After an upgrade the loaded module may be one that has only the name under the PMU."""
        name = f"{SYSFS}/enabled"
        return name if (self.root / name).exists() else self.pmu_file(MODULE) or name

    def switch(self) -> Optional[int]:
        return self.number(self.switch_file())

    def config(self) -> str:
        places = ("proc/config.gz", f"boot/config-{self.release}", f"{self.modules}/config",
                  f"{self.modules}/build/.config")
        return next(filter(None, map(self.read, places)), "")

    def module_file(self) -> Optional[Path]:
        found = re.search(rf"^(\S*/{MODULE}\.ko[.\w]*):", self.read(f"{self.modules}/modules.dep"),
                          re.MULTILINE)
        return self.root / self.modules / found[1] if found else None

    def demands_signature(self) -> bool:
        lockdown = self.read("sys/kernel/security/lockdown")
        return (self.read("sys/module/module/parameters/sig_enforce") == "Y"
                or bool(re.search(r"\[(integrity|confidentiality)\]", lockdown)))

    def is_signed(self, module: Path) -> bool:
        return bool(subprocess.run(["modinfo", "-F", "sig_id", str(module)], env=ADMIN_PATH,
                                   stdout=subprocess.PIPE,
                                   stderr=subprocess.DEVNULL).stdout.strip())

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

    def perf_refusal(self, event: Tuple[int, int] = DUMMY) -> Optional[str]:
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
