"""Times each command on the sweep that `ksweep init` writes for each workload.

Usage: commands.py DEVICE [WORKLOAD...]. Each starts with an empty cache. It prints a table of
seconds.
"""

import os
import sys
import tempfile
from pathlib import Path

from common import ROOT, ksweep, read_results

# A comment would not do, since it leaves the compiled code as it was.
EDITS = {".c": "int edited = 1;", ".cu": "int edited = 1;", ".py": "edited = 1"}
STEPS = ("plan", "check", "run", "run after an edit", "run when done", "report", "compare", "pack")


def edit_kernels(folder: Path) -> None:
    for kernel in folder.glob("kernel.*"):
        with kernel.open("a", encoding="utf-8") as file:
            print(EDITS[kernel.suffix], file=file)


def time_steps(folder: Path, workload: str, device: str) -> list[float]:
    """In the order of STEPS."""
    config, out = folder / "mine" / "sweep.cfg", folder / "out"
    ksweep("init", workload, config.parent)
    with config.open("a", encoding="utf-8") as file:
        print(f'devices = "{device}";', file=file)
    seconds = [ksweep("plan", config), ksweep("check", config), ksweep("run", config, "--out", out)]
    edit_kernels(config.parent)
    return [
        *seconds,
        ksweep("run", config, "--out", out),
        ksweep("run", config, "--out", out),
        ksweep("report", out),
        ksweep("compare", out, out, "--out", folder / "compared"),
        ksweep("pack", out, "--out", folder / "packed.tar.gz"),
    ]


def main() -> None:
    if len(sys.argv) < 2:
        raise SystemExit(__doc__)
    device = sys.argv[1]
    every = sorted(start.name for start in (ROOT / "configs" / "start").iterdir())
    if device != "cpu":
        every.remove("python")  # its kernel uses NumPy
    print("| Workload | Runs |", " | ".join(STEPS), "|")
    for workload in sys.argv[2:] or every:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            os.environ["KSWEEP_CACHE"] = str(folder / "cache")
            steps = time_steps(folder, workload, device)
            cells = " | ".join(f"{seconds:.2f}" for seconds in steps)
            print(f"| `{workload}` | {len(read_results(folder / 'out'))} | {cells} |")


if __name__ == "__main__":
    main()
