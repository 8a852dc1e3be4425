"""Measures the built-in SpMV kernels on real and generated matrices, and sums up by class.

Usage: spmv.py DEVICE MATRICES OUT. MATRICES is a folder of .gz files; OUT keeps the results. On the
CPU the baseline is MKL, from the folder that MKLROOT names, where that is set. A GPU also runs
the models of applications in configs/spmv.cfg.
"""

import os
import sys
from collections import Counter, defaultdict
from operator import itemgetter
from pathlib import Path
from statistics import median

from common import ROOT, Row, geometric_mean, sweep

LARGE = {
    "large, few values": {"stencil5": 6250000, "stencil7": 4096000, "stencil27": 2097152},
    "large, random values": {"stencil27-random": 2097152, "fem": 786432, "banded": 1500000},
    "large, irregular": {"rmat": 2097152, "uniform": 2097152},
    "large, other": {"mesh": 2097152, "porous": 4096000},
    "middle": {"stencil7": 262144, "fem": 49152, "mesh": 131072, "rmat": 131072},
}
SMALLER_FOR_CPU = 4


def kernels(device: str) -> str:
    mkl = os.environ.get("MKLROOT")
    if device != "cpu" or not mkl:
        return 'kernels = ["csr", "auto", "cusparse-*"];'
    return f"""threads = [1, "all"]; baseline = "mkl"; kernels = ("csr", "auto",
        {{ source = "{ROOT}/configs/mkl/mkl.c"; flags = "-I{mkl}/include";
           libraries = ["-L{mkl}/lib", "-Wl,--no-as-needed",
                        "mkl_intel_lp64", "mkl_gnu_thread", "mkl_core"]; }});"""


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
    case_of = itemgetter("input", "size", "precision", "cache")
    csr = {case_of(row): float(row["time_s"]) for row in rows if row["kernel"] == "cusparse-csr"}
    classes: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        if row["kernel"] in ("csr", "auto"):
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
    rows, seconds = sweep(out, device, config(device, matrices))
    if device != "cpu":
        models, more_seconds = sweep(out, "models", (ROOT / "configs" / "spmv.cfg").read_text())
        rows += [row | {"sweep": "large, models"} for row in models]
        seconds += more_seconds
    print(f"{seconds:.0f} s:", dict(Counter(row["reason"].split(":")[0] or "ok" for row in rows)))
    good = [row for row in rows if row["status"] == "ok"]
    print_classes(good)
    print_times(good)


if __name__ == "__main__":
    main()
