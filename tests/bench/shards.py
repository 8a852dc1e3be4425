"""Balances shards over the whole collection, and times a shard's plan and a large merge.

Usage: shards.py SSSTATS. SSSTATS is the collection's index, ssstats.csv; nothing is downloaded.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from common import KSWEEP, ksweep

RUNS, JOURNALS = 1000000, 1000


def balance(folder: Path) -> None:
    config = folder / "all.cfg"
    for devices, kernels in (("gpu", "*"), ("gpu", "auto"), (["cpu", "gpu"], "*")):
        config.write_text(
            'workload = "spmv"; matrices = "suitesparse:*"; precisions = ["f32", "f64"];'
            f'devices = {json.dumps(devices)}; kernels = "{kernels}"; slurm = {{ shards = 64; }};'
        )
        lines = subprocess.check_output([KSWEEP, "plan", config], text=True).splitlines()
        print(devices, kernels, *(line for line in lines if line.startswith(("Total", "Slurm"))))


def merge(folder: Path) -> None:
    """One shard is measured, and its first record copied to all cases of all shards' folders."""
    config, first = folder / "large.cfg", folder / "first"
    config.write_text(
        'workload = "spmv"; devices = "cpu"; matrices = "gen:uniform"; measure = { samples = 36; };'
        f"sizes = {{ from = 1; to = {RUNS // 10}; step = 1; }};"
        f"kernels = {json.dumps(['csr'] * 10)};"
    )
    seconds = ksweep("run", config, "--out", first, "--shard", f"{RUNS // 20}/{RUNS // 10}")
    print(f"Planning, running and reporting one case's shard of {RUNS} runs: {seconds:.1f} s")
    plan, log = next(first.glob("journal/plan-*")), next(first.glob("journal/log-*"))
    *head, last = log.read_text().splitlines()
    group = json.loads(last)
    cases = [r["id"] for r in map(json.loads, plan.read_text().splitlines()) if r["type"] == "case"]
    for shard in range(JOURNALS):
        journal = folder / f"shard-{shard}" / "journal"
        journal.mkdir(parents=True)
        os.link(plan, journal / plan.name)
        groups = [json.dumps(group | {"case": case}) for case in cases[shard::JOURNALS]]
        (journal / f"log-{shard}.jsonl").write_text("\n".join([*head, *groups, ""]))
    seconds = ksweep("report", *folder.glob("shard-*"), "--out", folder / "merged")
    print(f"Merging {JOURNALS} folders with {RUNS} runs: {seconds:.1f} s")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "suitesparse").mkdir()
        shutil.copy(sys.argv[1], folder / "suitesparse" / "ssstats.csv")
        os.environ |= {"KSWEEP_CACHE": name, "PATH": ""}  # no PATH hides gnuplot
        balance(folder)
        merge(folder)


if __name__ == "__main__":
    main()
