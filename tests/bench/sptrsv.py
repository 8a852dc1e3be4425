"""Measures the triangular solves on real matrices and on models of applications.

Usage: sptrsv.py DEVICE MATRICES OUT. MATRICES is a folder of .gz files; OUT keeps the results. A
GPU runs configs/sptrsv.cfg. The CPU runs its matrices at a quarter of their rows, against MKL where
MKLROOT names its folder, and otherwise against `csr`.
"""

import os
import re
import sys
from collections import defaultdict
from operator import itemgetter
from pathlib import Path

from common import ROOT, Row, geometric_mean, sweep

SMALLER_FOR_CPU = 4


def cpu_config(models: str) -> str:
    """The inputs of the GPU's config, with the CPU's kernels."""
    inputs = "".join(re.findall(r"^(?:matrices|sizes|zip)\b[^;]*;", models, re.MULTILINE))
    smaller = re.sub(r"\b\d{6,}\b", lambda size: str(int(size[0]) // SMALLER_FOR_CPU), inputs)
    return f'{common_settings("cpu")} caches = "cold"; {smaller}'


def common_settings(device: str) -> str:
    settings = f'workload = "sptrsv"; devices = "{device}"; measure = {{ budget = 0.2; }};'
    mkl = os.environ.get("MKLROOT")
    if device != "cpu":
        return settings
    if not mkl:
        return f'{settings} threads = [1, "all"]; kernels = ["csr", "auto"];'
    return f"""{settings} threads = [1, "all"]; baseline = "mkl"; kernels = ("csr", "auto",
        {{ name = "mkl"; source = "{ROOT}/configs/mkl/mkl-trsv.c"; flags = "-I{mkl}/include";
           tune = {{ ALONE = [0, 1]; }};
           libraries = ["-L{mkl}/lib", "-Wl,--no-as-needed",
                        "mkl_intel_lp64", "mkl_gnu_thread", "mkl_core"]; }});"""


def print_means(title: str, rows: list[Row]) -> None:
    classes: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        if row["kernel"] in ("auto", "csr") and row["speedup"]:
            classes[f"{title}, {row['kernel']} {row['threads']}"].append(row)
    for name, members in sorted(classes.items()):
        worst = min(members, key=lambda row: float(row["speedup"]))
        mean = geometric_mean(float(row["speedup"]) for row in members)
        least = f"least {float(worst['speedup']):.2f}x on {worst['input']}"
        print(f"{name:24} {len(members):3} cases: {mean:.2f}x the baseline; {least}")


def print_times(rows: list[Row]) -> None:
    """Each case's `auto` beside its fastest baseline."""
    case_of = itemgetter("input", "threads")
    runs = {(case_of(row), f"{row['kernel']} {row['tuning']}".strip()): row for row in rows}
    for row in rows:
        if row["kernel"] != "auto" or not row["speedup"]:
            continue
        baseline = runs[case_of(row), row["baseline"]]
        parts = [
            f"{run['kernel']} {1e6 * float(seconds):.0f} us,"
            f" prepared in {1e3 * float(run['prepare_s'] or 0):.1f} ms"
            for run, seconds in ((row, row["time_s"]), (baseline, row["baseline_time_s"]))
        ]
        name = f"{row['input']} {row['threads']}".strip()
        print(f"{name}, {row['levels']} levels: {'; '.join(parts)}: {float(row['speedup']):.2f}x")


def main() -> None:
    device, matrices, out = sys.argv[1], Path(sys.argv[2]).resolve(), Path(sys.argv[3])
    out.mkdir(parents=True, exist_ok=True)
    models = (ROOT / "configs" / "sptrsv.cfg").read_text()
    real, _ = sweep(out, "real", f'{common_settings(device)} matrices = "{matrices}/*.gz";')
    large, _ = sweep(out, "models", cpu_config(models) if device == "cpu" else models)
    print_means("real", real)
    print_means("models", large)
    print_times(large)


if __name__ == "__main__":
    main()
