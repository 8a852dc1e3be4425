"""Measures GEMM's `auto` beside the fastest library, and sums up by class of size.

Usage: gemm.py gpu OUT
       gemm.py small OUT
       gemm.py cpu OUT THREADS LIBRARY...   THREADS is a list such as 1,all
"""

import json
import os
import sys
from collections import defaultdict
from pathlib import Path

from common import Row, geometric_mean, sweep

Classes = dict[str, list[int | str]]

GPU_CLASSES: Classes = {
    "square": [128, 256, 512, 1024, 2048, 4096],
    "odd": [127, 500, 999, 1500, 2047, 4097],
    "skinny": [
        *("4096x16x4096", "16x4096x4096", "4096x4096x16", "4096x1x4096", "1x4096x4096"),
        *("8191x48x1023", "48x8191x1023", "100000x32x32", "32x100000x32", "500000x4x4"),
        *("1024x1x1024", "1x1024x1024", "20000x24x24"),
    ],
    "deep": [
        *("1x1x4000000", "8x8x1000000", "32x32x200000", "64x64x65536", "200x120x30001"),
        "512x512x16384",
    ],
}
SMALL_CLASSES: Classes = {
    "5 to 16": [*range(5, 17)],
    "17 to 32": [*range(17, 33)],
    "33 to 90": [*range(33, 91)],
}
CPU_CLASSES: Classes = {
    "small": [4, 7, 8, 13, 16, 24, 31, 32, 33, 48, 64, 65, 96, 100, 127, 128, 160, 200, 255, 256],
    "skinny": [
        *("2048x16x2048", "16x2048x2048", "2048x2048x16", "1024x1x1024", "1x1024x1024"),
        *("10000x4x64", "4x10000x64", "32x32x50000", "20000x24x24", "24x20000x24"),
    ],
    "middle": [384, 500, 768],
    "large": [1024, 1500, 2048],
}


def config(settings: str, classes: Classes) -> str:
    sweeps = (
        f'{{ name = "{name}"; sizes = {json.dumps(sizes)}; }}' for name, sizes in classes.items()
    )
    return (
        f'workload = "gemm"; precisions = ["f32", "f64"]; cutoff = false; figures = (); {settings}'
        f"measure = {{ samples = 6; }}; sweeps = ({', '.join(sweeps)});"
    )


def config_for(mode: str, arguments: list[str]) -> str:
    if mode == "gpu":
        return config('devices = "gpu"; kernels = ["auto", "cublas", "cublaslt"];', GPU_CLASSES)
    if mode == "small":
        return config('devices = "cpu"; kernels = ["auto", "libxsmm"]; threads = 1;', SMALL_CLASSES)
    if mode != "cpu" or len(arguments) < 2:
        raise SystemExit(__doc__)
    threads, libraries = json.dumps(arguments[0].split(",")), json.dumps(arguments[1:])
    settings = f'devices = "cpu"; kernels = ["auto", "blas"]; threads = {threads};'
    return config(f"{settings} libraries = {libraries};", CPU_CLASSES)


def speedup(row: Row) -> float:
    return float(row["speedup"])


def summarise(name: str, rows: list[Row]) -> None:
    """Prints each size's speed-up over its fastest library, with its share of the peak."""
    sizes: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        sizes[row["size"]].append(row)
    least = [min(own, key=speedup) for own in sizes.values()]
    worst = min(least, key=speedup)
    print(
        f"{name}: {geometric_mean(map(speedup, least)):.2f}x,",
        f"at worst {speedup(worst):.2f}x ({worst['size']})",
    )
    if not name.startswith("all"):
        shares = (float(row["ceiling_fraction"]) for row in least)
        cells = (
            f"{row['size']}: {speedup(row):.2f} ({share:.0%})"
            for row, share in zip(least, shares, strict=True)
        )
        print("   ", *cells)


def main() -> None:
    if len(sys.argv) < 3:
        raise SystemExit(__doc__)
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(name, None)
    mode, out = sys.argv[1], Path(sys.argv[2])
    out.mkdir(parents=True, exist_ok=True)
    rows, seconds = sweep(out, mode, config_for(mode, sys.argv[3:]))
    theirs = (row for row in rows if row["kernel"] != "auto")
    libraries = {row["note"].split("; sums")[0] + row["reason"] for row in theirs}
    print(f"{seconds:.0f} s", *sorted(libraries), sep="\n")

    groups: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        if row["kernel"] == "auto" and row["speedup"]:
            threads = f", {row['threads']} threads" if mode == "cpu" else ""
            for name in (row["sweep"], "all"):
                groups[f"{name}, {row['precision']}{threads}"].append(row)
    for name, own in sorted(groups.items()):
        summarise(name, own)


if __name__ == "__main__":
    main()
