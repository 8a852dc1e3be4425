"""What the benchmarks share: running ksweep, and reading its results."""

import csv
import math
import os
import subprocess
import time
from collections.abc import Iterable
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
KSWEEP = os.environ.get("KSWEEP", str(ROOT / "build" / "ksweep"))

Row = dict[str, str]


def ksweep(*arguments: str | Path) -> float:
    """Runs a command that must succeed, and returns its seconds."""
    start = time.perf_counter()
    done = subprocess.run([KSWEEP, *arguments], capture_output=True, text=True, check=False)
    if done.returncode:
        raise SystemExit(done.stderr)
    return time.perf_counter() - start


def read_results(folder: Path) -> list[Row]:
    with (folder / "results.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def sweep(folder: Path, name: str, config: str) -> tuple[list[Row], float]:
    """Runs a config, and returns its rows and seconds."""
    path = folder / f"{name}.cfg"
    path.write_text(config, encoding="utf-8")
    seconds = ksweep("run", path, "--out", folder / name)
    return read_results(folder / name), seconds


def geometric_mean(values: Iterable[float]) -> float:
    logs = [math.log(value) for value in values]
    return math.exp(sum(logs) / len(logs))
