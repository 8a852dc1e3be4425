"""Measures SpMM's `auto` on real and generated matrices, and sums up by width.

Usage: spmm.py DEVICE MATRICES OUT. MATRICES is a folder of .gz files; OUT keeps the results. The
real matrices run hot, and the models of configs/spmm.cfg cold. On the CPU those have a quarter of
their rows, and the baseline is MKL, from the folder that MKLROOT names.
"""

import sys
from collections import defaultdict
from operator import itemgetter
from pathlib import Path
from statistics import median

from common import Row, geometric_mean, sweep
from spmv import mkl_kernel

MODELS = {
    "poisson2d": 2000000,
    "poisson3d": 1500000,
    "elasticity": 720000,
    "multigrid": 500000,
    "road": 6000000,
    "neighbours": 1000000,
    "circuit": 3000000,
    "web": 1500000,
    "cover": 1100000,
    "ratings": 250000,
}
SMALLER_FOR_CPU = 4

case_of = itemgetter("sweep", "input", "width")


def config(device: str, matrices: Path) -> str:
    kernels = 'kernels = ["auto", "cusparse-*"];'
    sizes = list(MODELS.values())
    if device == "cpu":
        kernels = f'kernels = ("auto", {mkl_kernel()}); baseline = "mkl";'
        sizes = [size // SMALLER_FOR_CPU for size in sizes]
    generators = ", ".join(f'"gen:{name}"' for name in MODELS)
    return f"""workload = "spmm"; devices = "{device}"; precisions = "f32"; widths = [8, 32, 128];
        {kernels} measure = {{ budget = 0.2; }};
        sweeps = ({{ name = "real"; matrices = "{matrices}/*.gz"; }},
                  {{ name = "models"; matrices = [{generators}]; sizes = {sizes};
                     zip = ["matrices", "sizes"]; caches = "cold"; }});"""


def calls_to_prepare(row: Row) -> float:
    return float(row["prepare_s"]) / float(row["time_s"])


def describe(row: Row) -> str:
    return f"{1e6 * float(row['time_s']):.0f} us after {1e3 * float(row['prepare_s']):.2f} ms"


def print_results(rows: list[Row]) -> None:
    good = [row for row in rows if row["status"] == "ok"]
    baselines = {case_of(row): row for row in good if row["kernel"] == row["baseline"]}
    classes: dict[tuple[str, int], list[Row]] = defaultdict(list)
    for row in good:
        if row["kernel"] == "auto" and case_of(row) in baselines:
            classes[row["sweep"], int(row["width"])].append(row)
    for (name, width), members in sorted(classes.items()):
        mean = geometric_mean(float(row["speedup"]) for row in members)
        worst = min(members, key=lambda row: float(row["speedup"]))
        print(
            f"{name}, width {width}, {len(members)} cases: {mean:.2f}x;"
            f" least {float(worst['speedup']):.2f}x on {worst['input']};"
            f" prepared in {median(map(calls_to_prepare, members)):.0f} calls"
        )
        for row in members if name == "models" else []:
            baseline = baselines[case_of(row)]
            print(
                f"  {row['input']}: {float(row['speedup']):.2f}x; {describe(row)};"
                f" {baseline['kernel']} {describe(baseline)}"
            )


def main() -> None:
    device, matrices, out = sys.argv[1], Path(sys.argv[2]).resolve(), Path(sys.argv[3])
    out.mkdir(parents=True, exist_ok=True)
    rows, seconds = sweep(out, device, config(device, matrices))
    print(f"{len(rows)} runs in {seconds:.0f} s")
    print_results(rows)


if __name__ == "__main__":
    main()
