"""Measures GEMM's `auto` beside the faster of some BLAS libraries, and sums up by class of size.

Usage: gemm.py OUT THREADS LIBRARY... THREADS is a list such as 1,all.
"""

import json
import os
import sys
from collections import defaultdict
from pathlib import Path

from common import Row, geometric_mean, sweep

CLASSES: dict[str, list[int | str]] = {
    "small": [4, 7, 8, 13, 16, 24, 31, 32, 33, 48, 64, 65, 96, 100, 127, 128, 160, 200, 255, 256],
    "skinny": [
        *("2048x16x2048", "16x2048x2048", "2048x2048x16", "1024x1x1024", "1x1024x1024"),
        *("10000x4x64", "4x10000x64", "32x32x50000", "20000x24x24", "24x20000x24"),
    ],
    "middle": [384, 500, 768],
    "large": [1024, 1500, 2048],
}


def config(threads: list[str], libraries: list[str]) -> str:
    sweeps = (
        f'{{ name = "{name}"; sizes = {json.dumps(sizes)}; }}' for name, sizes in CLASSES.items()
    )
    return (
        'workload = "gemm"; devices = "cpu"; precisions = ["f32", "f64"];'
        'kernels = ["auto", "blas"];'
        f"threads = {json.dumps(threads)}; libraries = {json.dumps(libraries)}; cutoff = false;"
        f"measure = {{ samples = 6; }}; sweeps = ({', '.join(sweeps)});"
    )


def main() -> None:
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(name, None)
    out = Path(sys.argv[1])
    out.mkdir(parents=True, exist_ok=True)
    rows, seconds = sweep(out, "gemm", config(sys.argv[2].split(","), sys.argv[3:]))
    print(
        f"{seconds:.0f} s",
        *{f"{row['note']} {row['reason']}" for row in rows if row["kernel"] == "blas"},
        sep="\n",
    )
    classes: dict[str, dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        if row["kernel"] == "auto":
            classes[f"{row['sweep']}, {row['precision']}, {row['threads']} threads"][
                row["size"]
            ].append(row)
    for name, sizes in sorted(classes.items()):
        least = {
            size: min(own, key=lambda row: float(row["speedup"])) for size, own in sizes.items()
        }
        print(f"{name}: {geometric_mean(float(row['speedup']) for row in least.values()):.2f}x")
        print(
            "   ",
            *(
                f"{size}: {float(row['speedup']):.2f} ({float(row['ceiling_fraction']):.0%})"
                for size, row in least.items()
            ),
        )


if __name__ == "__main__":
    main()
