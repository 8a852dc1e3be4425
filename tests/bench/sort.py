"""Measures `auto` beside the fastest other sort. Usage: sort.py OUT [gpu] [large] [core] [threads].

vqsort needs Highway's libraries where the loader finds them, such as on LD_LIBRARY_PATH.
"""

import sys
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from common import Row, geometric_mean, sweep

GPU = 'devices = "gpu"; caches = "cold"; measure = { samples = 5; };'
CPU = 'devices = "cpu"; measure = { samples = 3; };'
OTHERS = '["normal", "bits", "*sorted", "reversed", "few-unique", "equal", "zipf"]'

CONFIGS = {
    "gpu": f"""{GPU} kernels = ["auto", "merge", "cub-*"];
        sizes = ["2^12", "2^16", "2^20", "2^24", "2^27"];
        sweeps = ({{ name = "keys"; precisions = ["f32", "f64"]; }},
                  {{ name = "pairs"; precisions = ["u32", "u64"]; payloads = "u32"; }},
                  {{ name = "others"; distributions = {OTHERS}; sizes = ["2^20", "2e7"];
                     precisions = ["f32", "u32", "i64"]; payloads = ["none", "u32", "u64"];
                     zip = ["precisions", "payloads"]; }});""",
    "large": f"""{GPU} kernels = ["auto", "cub-radix"]; precisions = "f32";
        sweeps = ({{ name = "others"; distributions = {OTHERS}; sizes = "2e7"; }},
                  {{ name = "hardest"; distributions = "zipf"; sizes = ["37e6", "2e8"]; }},
                  {{ name = "uniform"; sizes = ["2e7", "85e6", "6e8"]; }});""",
    "core": f"""{CPU} threads = 1; kernels = ["auto", "vqsort"];
        sweeps = ({{ name = "keys"; precisions = ["f32", "f64", "u32", "u64"];
                     sizes = [100, 1000, "1e4", "1e5", "1e6", "1e7"]; }},
                  {{ name = "pairs"; precisions = ["u32", "u64"]; payloads = "u32";
                     sizes = [1000, "1e5", "3e6"]; }},
                  {{ name = "others"; precisions = ["f32", "f64"]; distributions = {OTHERS};
                     sizes = ["1e4", "1e6"]; }});""",
    "threads": f"""{CPU} kernels = ["auto", "ips4o"]; sizes = ["1e5", "1e6", "1e7"];
        sweeps = ({{ name = "keys"; precisions = ["f32", "f64"]; }},
                  {{ name = "pairs"; precisions = ["u32", "u64"]; payloads = "u32"; }},
                  {{ name = "others"; precisions = ["f32", "f64"]; distributions = {OTHERS};
                     sizes = "3e6"; }});""",
}


class Case(NamedTuple):
    sweep: str
    precision: str
    payload: str
    distribution: str
    size: int


def report(rows: list[Row]) -> None:
    """Prints each case's microseconds, and the mean and least speed-up of each type of key."""
    times: dict[Case, dict[str, float]] = defaultdict(dict)
    speedups: dict[tuple[str, ...], dict[Case, float]] = defaultdict(dict)
    for row in rows:
        if row["status"] != "ok":
            raise SystemExit(f"{row['kernel']} is {row['status']}: {row['reason']}")
        case = Case(
            row["sweep"],
            row["precision"],
            row["payload"],
            row["input"],
            int(row["size"]),
        )
        times[case][row["kernel"]] = 1e6 * float(row["time_s"])
        if row["kernel"] == "auto":
            speedups[case[:3]][case] = float(row["speedup"])
    for group, own in speedups.items():
        least = min(own, key=own.__getitem__)
        print(
            *group,
            f"mean {geometric_mean(own.values()):.2f}x,",
            f"least {own[least]:.2f}x ({least.distribution}, {least.size})",
        )
        for case, speedup in own.items():
            if case.sweep != "others":
                each = " ".join(f"{kernel} {time:.5g}" for kernel, time in times[case].items())
                print(f"  {case.size}: {each} | {speedup:.2f}x")


def main() -> None:
    out = Path(sys.argv[1])
    out.mkdir(parents=True, exist_ok=True)
    for name in sys.argv[2:] or CONFIGS:
        rows, seconds = sweep(out, name, f'workload = "sort"; figures = (); {CONFIGS[name]}')
        print(f"{name}: {seconds:.0f} s")
        report(rows)


if __name__ == "__main__":
    main()
