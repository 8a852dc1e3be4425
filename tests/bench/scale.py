"""Times planning, resuming and reporting large sweeps, without rendering.

Usage: scale.py [RUNS...]. One case is measured, and its record is copied to all the others.
"""

import json
import os
import sys
import tempfile
from pathlib import Path

from common import ksweep


def fill_journal(journal: Path) -> None:
    log = next(journal.glob("log-*"))
    group = json.loads(log.read_text().splitlines()[-1])
    with next(journal.glob("plan-*")).open() as plan, log.open("a") as out:
        for record in map(json.loads, plan):
            if record["type"] == "case":
                group |= {"case": record["id"], "facts": {"nnz": 16 * int(record["values"][1])}}
                print(json.dumps(group, separators=(",", ":")), file=out)


def measure(folder: Path, runs: int, kernels: int) -> None:
    config, out = folder / "scale.cfg", folder / "out"
    config.write_text(
        'workload = "spmv"; devices = "cpu"; matrices = "gen:uniform"; measure = { samples = 36; };'
        f"sizes = {{ from = 1; to = {runs // kernels}; step = 1; }};"
        f"kernels = {json.dumps(['csr'] * kernels)};"
    )
    ksweep(
        "run",
        config,
        "--out",
        out,
        "--shard",
        "50000/100000" if runs >= 100000 * kernels else f"1/{runs // kernels}",
    )
    fill_journal(out / "journal")
    print(
        f"{runs} runs, {kernels} a case: plan {ksweep('plan', config):.2f} s, "
        f"plan --csv {ksweep('plan', config, '--csv'):.2f} s, "
        f"resume {ksweep('run', config, '--out', out):.2f} s, report {ksweep('report', out):.2f} s"
    )


def main() -> None:
    os.environ["PATH"] = ""  # hides gnuplot
    for runs in sys.argv[1:] or ["1e5", "1e6"]:
        for kernels in (1, 10):
            with tempfile.TemporaryDirectory() as name:
                measure(Path(name), int(float(runs)), kernels)


if __name__ == "__main__":
    main()
