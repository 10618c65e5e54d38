# SPDX-License-Identifier: GPL-2.0
"""The CPUs that the model offers, and its switches.

Both come down to properties of QEMU's lab-pmu device, which
qemu/lab-pmu/config.h lists.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from .cache import LabError

Properties = Mapping[str, int]


class Cpu(NamedTuple):
    title: str
    features: str
    properties: Properties


class Switch(NamedTuple):
    """The first of @cpus stands for all in the matrix. The first of @values
    is the default."""

    cpus: Sequence[str]
    values: Mapping[str, Properties]


# QEMU's CPUs, less what its software emulation lacks.
INTEL = "Haswell-noTSX,-pcid,-invpcid,-tsc-deadline"
AMD = "EPYC,-fxsr-opt,-misalignsse,-osvw,-topoext,-xsavec,-monitor,-nrip-save"
NO_AVX = "-avx,-avx2,-fma,-f16c,-bmi1,-bmi2"

PEBS = {"pebs_format": 3, "pebs_delay": 7}
ADAPTIVE_PEBS = {**PEBS, "pebs_format": 4}
ARCH_LBR = {"lbr_format": 0x3f, "arch_lbr": 1, "xsaves": 1}


def _pmu(eax: int, ecx: int, edx: int, **more: int) -> Properties:
    return {"leaf_a_eax": eax, "leaf_a_ecx": ecx, "leaf_a_edx": edx,
            "lbr_depth": 32, "first_deep_hint": 0x10, **more}


CPUS = {
    "haswell": Cpu(
        "Intel Haswell", f"{INTEL},model=0x3c",
        _pmu(0x07300403, 0, 0x603, lbr_format=4, lbr_depth=16)),
    "skylake": Cpu(
        "Intel Skylake", f"{INTEL},model=0x5e,+smap",
        _pmu(0x07300404, 0, 0x603, lbr_format=5, **PEBS)),
    "icelake": Cpu(
        "Intel Ice Lake", f"{INTEL},model=0x6a,+smap",
        _pmu(0x08300805, 0xf, 0x8604, lbr_format=5, **ADAPTIVE_PEBS)),
    "goldmont": Cpu(
        "Intel Goldmont", f"{INTEL},model=0x5c,+smap,{NO_AVX}",
        _pmu(0x07300404, 0, 0x603, lbr_format=6, first_deep_hint=0x20)),
    "sapphirerapids": Cpu(
        "Intel Sapphire Rapids", f"{INTEL},model=0x8f,+smap,level=0x1c",
        _pmu(0x08300805, 0xf, 0x8604, **ARCH_LBR, **ADAPTIVE_PEBS)),
    "alderlake": Cpu(
        "Intel Alder Lake", f"{INTEL},model=0x97,+smap,level=0x1c",
        _pmu(0x07300605, 0x7, 0x8603, **ARCH_LBR, **ADAPTIVE_PEBS, hybrid=1)),
    "epyc": Cpu("AMD EPYC 7002", f"{AMD},model=0x31", {"amd_counters": 6}),
    "none": Cpu("Intel Skylake without a PMU", f"{INTEL},model=0x5e,+smap", {}),
}

NAMES = tuple(CPUS)
LEGACY = ("haswell", "skylake", "icelake", "goldmont")
ARCH = ("sapphirerapids", "alderlake")
WITH_LBR = LEGACY + ARCH
WITH_PMU = WITH_LBR + ("epyc",)
WITH_PEBS = ("skylake", "icelake", *ARCH)
WITH_ADAPTIVE_PEBS = ("icelake", *ARCH)

SWITCHES = {
    "zero-length-call": Switch(WITH_LBR, {
        "skipped": {}, "pushed": {"zero_call_is_pushed": 1}}),
    "pop": Switch(("skylake", "haswell", "icelake", "goldmont"), {
        "clears-all": {}, "clears-from": {"pop_clears_only_from": 1}}),
    "empty-pop": Switch(LEGACY, {
        "wraps": {}, "stays": {"empty_pop_stays": 1}}),
    "sleep": Switch(("skylake", "haswell", "icelake", "goldmont", *ARCH), {
        "halts": {},
        "clears": {"mwait": 1},
        "keeps": {"mwait": 1, "sleep_keeps_entries": 1},
        "clears-filter": {"mwait": 1, "sleep_clears_filter": 1}}),
    "reset": Switch(WITH_LBR, {
        "clears-all": {}, "clears-enable": {"reset_keeps_entries": 1}}),
    "debug-exception": Switch(ARCH, {
        "stops": {}, "breakpoint-stops": {"step_keeps_enable": 1}}),
    "freeze": Switch(LEGACY, {
        "exact": {}, "off-by-one": {"freeze_moves_tos": 1}}),
    "non-canonical": Switch(WITH_LBR, {
        "faults": {}, "extended": {"addresses_are_extended": 1}}),
    "reserved": Switch(ARCH + LEGACY, {
        "faults": {}, "ignored": {"reserved_is_ignored": 1}}),
    "legacy-msrs": Switch(ARCH, {
        "fault": {}, "zero": {"legacy_msrs_read_zero": 1}}),
    "arch-format": Switch(ARCH, {"0x3f": {}, "0": {"lbr_format": 0}}),
    "xsaves": Switch(ARCH, {
        "keeps-enable": {},
        "clears-enable": {"xsaves_clears_enable": 1},
        "absent": {"xsaves": 0}}),
    "xrstors-depth": Switch(ARCH, {
        "clears": {}, "faults": {"xrstors_faults_on_depth": 1}}),
    "pebs": Switch(WITH_PEBS, {"present": {}, "absent": {"pebs_format": 0}}),
    "pebs-delay": Switch((*WITH_ADAPTIVE_PEBS, "skylake"), {
        "7": {}, "100": {"pebs_delay": 100}}),
    "ring": Switch(WITH_LBR, {
        "records": {},
        "dead": {"ring_is_dead": 1},
        "hidden": {"lbr_format": 0, "lbr_depth": 0, "arch_lbr": 0, "xsaves": 0}}),
    "truth": Switch(WITH_PMU, {
        "off": {},
        "chains": {"truth": 1},
        "memory": {"truth": 1, "truth_has_memory": 1}}),
}
NO_VARIANTS = ("ring", "truth")

# Each variant under which the module must work, with one CPU that it affects.
VARIANTS = tuple((f"{key}={value}", switch.cpus[0])
                 for key, switch in SWITCHES.items() if key not in NO_VARIANTS
                 for value in list(switch.values)[1:])


def _switch_properties(cpu: str, settings: Sequence[str]) -> Properties:
    chosen: dict[str, Properties] = {}
    for setting in settings:
        key, _, value = (part.strip().lower()
                         for part in setting.partition("="))
        switch = SWITCHES.get(key)
        if not switch:
            raise LabError(f"--model {setting}: no such switch. There are: "
                           + ", ".join(SWITCHES))
        if value not in switch.values:
            raise LabError(f"--model {setting}: {key} takes one of: "
                           + ", ".join(switch.values))
        if cpu not in switch.cpus:
            raise LabError(f"--model {setting}: this does not apply to --cpu "
                           f"{cpu}, only to: {', '.join(switch.cpus)}")
        chosen[key] = switch.values[value]
    return {name: number for properties in chosen.values()
            for name, number in properties.items()}


def qemu_arguments(cpu: str, model: Sequence[str], smp: int,
                   five_levels: bool = False) -> list[str]:
    title, features, defaults = CPUS[cpu]
    properties = {**defaults, **_switch_properties(cpu, model)}
    if properties.get("truth_has_memory") and smp != 1:
        raise LabError("--model truth=memory needs --smp 1")
    if properties.get("mwait"):
        features += ",+monitor"
    if five_levels:
        features += ",+la57"
    return ["-cpu", f"{features},model-id=Emulated {title}",
            "-smp", str(smp),
            *(argument for name, number in properties.items()
              for argument in ("-global", f"lab-pmu.{name}={number}"))]
