# SPDX-License-Identifier: GPL-2.0
"""Each section's figures, as TAP comments."""

from collections.abc import Callable, Sequence

from results import BUILD, JOBS, LOOPS, PROGRAMS, RETURNS, THREADS, WARM, Results

MODES = ("mainline", "module", "no-lbr", "module-lbr")


def _table(title: str, rows: Sequence[str], columns: Sequence[str],
           cell: Callable[[str, str], float]) -> None:
    print(f"#\n# {title}\n# {'':14}" + "".join(f"{column:>15}" for column in columns))
    for row in rows:
        print(f"# {row:14}" + "".join(f"{cell(column, row):15,.1f}" for column in columns))


def _switch_tables(results: Results, workloads: Sequence[str], modes: Sequence[str]) -> None:
    _table("LBR and DEBUGCTL accesses a switch, system call or fork", workloads, modes,
           results.accesses)
    if results.xstate("mainline", workloads[0]):
        _table("XSAVES and XRSTORS", workloads, modes, results.xstate)
    _table("Instructions beyond those with frame pointers", workloads, modes, results.added)


def switches(results: Results) -> None:
    workloads = (*LOOPS, *RETURNS, "syscall", "fork-exec")
    _switch_tables(results, workloads, (*MODES, "module-a"))
    _table("Instructions beyond those with no profiler", workloads, ("idle", "fp", "fp-a"),
           lambda mode, workload: results.added(mode, workload, "none"))


def samples(results: Results) -> None:
    for title, figure in (("Instructions a sample", results.per_sample),
                          ("Accesses a sample", results.accesses_per_sample),
                          ("Bytes of perf.data a sample", results.bytes_per_sample)):
        _table(title, (*PROGRAMS, "all"), ("fp", "dwarf", *MODES),
               lambda mode, row: figure(mode, *(PROGRAMS if row == "all" else [row])))


def warm(results: Results) -> None:
    modes = ("fp", "module", "no-lbr")
    _table("Instructions in a sample's NMI", WARM, modes, results.instructions)
    _table("Bytes of perf.data a sample, eight for each frame", WARM, modes,
           results.bytes_per_sample)


def _job_tables(results: Results, jobs: Sequence[str]) -> None:
    modes = ("fp-a", "mainline-a", "module-a", "no-lbr-a")
    _table("Instructions a sparse sample, in NMIs and workers", jobs, modes,
           results.per_sparse_sample)
    _table("Of those, in workers", jobs, modes, results.in_workers)
    _table("Samples", jobs, modes, lambda mode, job: results.runs[mode, job].samples)


def processes(results: Results) -> None:
    _job_tables(results, JOBS)


def build(results: Results) -> None:
    _job_tables(results, BUILD)


def threads(results: Results) -> None:
    _switch_tables(results, THREADS, MODES)


def bystanders(results: Results) -> None:
    modes = ("fp-cgroup", "outside-cgroup", "bpftrace", "after-bpftrace")
    _table("Accesses a switch", ["loop-12"], modes, results.accesses)
    _table("Instructions a switch, beyond those with no profiler", ["loop-12"], modes,
           lambda mode, workload: results.added(mode, workload, "none"))
