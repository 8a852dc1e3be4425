"""Measures the built-in SpMV kernels on real and generated matrices, and sums up by class.

Usage: spmv.py DEVICE MATRICES OUT. MATRICES is a folder of .gz files; OUT keeps the results. On the
CPU the baseline is MKL, from the folder that MKLROOT names, where that is set. A GPU also runs
the models of applications in configs/spmv.cfg. The DEVICE `threads` is the CPU with all its
threads, on the real matrices alone and hot, with and without OWN_THREADS.
"""

import os
import sys
from collections import Counter, defaultdict
from operator import itemgetter
from pathlib import Path
from statistics import median

from common import ROOT, Row, geometric_mean, sweep

LARGE = {
    "large, few values": {
        "stencil5": 6250000,
        "stencil7": 4096000,
        "stencil27": 2097152,
    },
    "large, random values": {
        "stencil27-random": 2097152,
        "fem": 786432,
        "banded": 1500000,
    },
    "large, irregular": {"rmat": 2097152, "uniform": 2097152},
    "large, other": {"mesh": 2097152, "porous": 4096000},
    "middle": {"stencil7": 262144, "fem": 49152, "mesh": 131072, "rmat": 131072},
}
SMALLER_FOR_CPU = 4

case_of = itemgetter("input", "size", "precision", "cache")


def mkl_kernel() -> str:
    mkl = os.environ.get("MKLROOT")
    if not mkl:
        raise SystemExit("MKLROOT must name MKL's folder")
    return f"""{{ source = "{ROOT}/configs/mkl/mkl.c"; flags = "-I{mkl}/include";
                  libraries = ["-L{mkl}/lib", "-Wl,--no-as-needed",
                               "mkl_intel_lp64", "mkl_gnu_thread", "mkl_core"]; }}"""


def kernels(device: str) -> str:
    if device != "cpu" or "MKLROOT" not in os.environ:
        return 'kernels = ["csr", "auto", "cusparse-*"];'
    return f'threads = [1, "all"]; baseline = "mkl"; kernels = ("csr", "auto", {mkl_kernel()});'


def sweep_threads(matrices: Path, out: Path) -> tuple[list[Row], float]:
    """OWN_THREADS runs apart, so that its threads cannot disturb the baseline's."""
    common = f"""workload = "spmv"; devices = "cpu"; precisions = ["f64", "f32"]; figures = ();
        matrices = "{matrices}/*.gz"; threads = "all"; measure = {{ samples = 6; }};"""
    openmp = f'baseline = "mkl"; kernels = ("auto", {mkl_kernel()});'
    own = 'kernels = ({ name = "own-threads"; kernel = "auto"; tune = { OWN_THREADS = 1; }; });'
    rows, seconds = sweep(out, "openmp", common + openmp)
    own_rows, more_seconds = sweep(out, "own", common + own)
    mkl = {case_of(row): row["time_s"] for row in rows if row["kernel"] == "mkl"}
    for row in own_rows:
        if row["status"] == "ok":
            row["speedup"] = str(float(mkl[case_of(row)]) / float(row["time_s"]))
    return rows + own_rows, seconds + more_seconds


def config(device: str, matrices: Path) -> str:
    sweeps = [f'{{ name = "real"; matrices = "{matrices}/*.gz"; caches = ["hot", "cold"]; }}']
    for name, sizes in LARGE.items():
        rows = [size // (SMALLER_FOR_CPU if device == "cpu" else 1) for size in sizes.values()]
        generators = ", ".join(f'"gen:{generator}"' for generator in sizes)
        sweeps.append(
            f'{{ name = "{name}"; matrices = [{generators}]; sizes = {rows};'
            '  zip = ["matrices", "sizes"]; caches = "cold"; }'
        )
    budget = 0.5 if device == "cpu" else 0.2
    return (
        f'workload = "spmv"; devices = "{device}"; precisions = ["f64", "f32"];'
        f"{kernels(device)} measure = {{ budget = {budget}; }}; sweeps = ({', '.join(sweeps)});"
    )


def print_classes(rows: list[Row]) -> None:
    csr = {case_of(row): float(row["time_s"]) for row in rows if row["kernel"] == "cusparse-csr"}
    classes: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        if row["kernel"] in ("csr", "auto", "own-threads"):
            who = " ".join(row[column] for column in ("kernel", "precision", "threads"))
            classes[f"{who}, every matrix"].append(row)
            if float(row["nnz"]) >= 20000:
                classes[f"{who}, all from 20,000 entries"].append(row)
                classes[f"{who}, {row['sweep']}, {row['cache']}"].append(row)
    for name, members in sorted(classes.items()):
        worst = min(members, key=lambda row: float(row["speedup"]))
        mean = geometric_mean(float(row["speedup"]) for row in members)
        line = f"{name:42} {len(members):3} cases: {mean:.2f}x the baseline"
        if csr:
            over_csr = (csr[case_of(row)] / float(row["time_s"]) for row in members)
            line += f", {geometric_mean(over_csr):.2f}x cusparse-csr"
        line += f"; least {float(worst['speedup']):.2f}x on {worst['input']}"
        calls = median(float(row["prepare_s"]) / float(row["time_s"]) for row in members)
        print(f"{line}; prepared in {calls:.0f} calls")


def print_times(rows: list[Row]) -> None:
    """Microseconds, and the fraction of the ceiling where there is one."""
    cases: dict[str, list[str]] = defaultdict(list)
    for row in rows:
        if row["size"]:
            share = f" ({float(row['ceiling_fraction']):.2f})" if row["ceiling_fraction"] else ""
            time = f"{row['kernel']} {1e6 * float(row['time_s']):.0f}{share}"
            cases[f"{row['input']} {row['size']} {row['precision']}"].append(time)
    for name, times in cases.items():
        print(f"{name}: {', '.join(times)}")


def main() -> None:
    device, matrices, out = sys.argv[1], Path(sys.argv[2]).resolve(), Path(sys.argv[3])
    out.mkdir(parents=True, exist_ok=True)
    if device == "threads":
        rows, seconds = sweep_threads(matrices, out)
    else:
        rows, seconds = sweep(out, device, config(device, matrices))
    if device not in ("cpu", "threads"):
        models, more_seconds = sweep(out, "models", (ROOT / "configs" / "spmv.cfg").read_text())
        rows += [row | {"sweep": "large, models"} for row in models]
        seconds += more_seconds
    print(
        f"{seconds:.0f} s:",
        dict(Counter(row["reason"].split(":")[0] or "ok" for row in rows)),
    )
    good = [row for row in rows if row["status"] == "ok"]
    print_classes(good)
    print_times(good)


if __name__ == "__main__":
    main()
