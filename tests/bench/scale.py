"""Times planning, resuming and reporting large sweeps, without rendering.

Usage: scale.py [RUNS...]. One case is measured, and its record is copied to all the others.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import KSWEEP, ksweep

Fingerprints = dict[str, str]


def copy_to_all_cases(log: Path, measured: str, fingerprints: Fingerprints) -> None:
    """`measured` is the log's text as ksweep wrote it, whose last line is the one result."""
    *head, last = measured.splitlines()
    group = json.loads(last)
    with next(log.parent.glob("plan-*")).open() as plan, log.open("w") as out:
        print(*head, sep="\n", file=out)
        for record in map(json.loads, plan):
            if record["type"] != "case":
                continue
            group |= {"case": record["id"], "facts": {"nnz": 16 * int(record["values"][1])}}
            for run in group["runs"]:
                name = f"{record['id']}/{group['device_name']}/{run['run']}"
                run["fingerprint"] = fingerprints.get(name, "of-no-run")
            print(json.dumps(group, separators=(",", ":")), file=out)


def has_result(log: Path) -> bool:
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - (1 << 16)))
        return b'"type":"group"' in file.read()


def learn_fingerprints(config: Path, out: Path, first_log: Path) -> Fingerprints:
    """Before it measures, ksweep lists the right fingerprint of each result that is outdated."""

    def new_logs() -> list[Path]:
        return [log for log in out.glob("journal/log-*") if log != first_log]

    command: list[str | Path] = [KSWEEP, "run", config, "--out", out]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
        while run.poll() is None and not any(map(has_result, new_logs())):
            time.sleep(0.2)
        run.kill()
    (log,) = new_logs()
    with log.open() as file:
        revisions = (json.loads(line) for line in file if line.startswith('{"type":"revision"'))
        fingerprints = {revision["name"]: revision["digest"] for revision in revisions}
    log.unlink()
    return fingerprints


def fill_journal(config: Path, out: Path) -> None:
    log = next(out.glob("journal/log-*"))
    measured = log.read_text()
    copy_to_all_cases(log, measured, {})
    copy_to_all_cases(log, measured, learn_fingerprints(config, out, log))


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
    fill_journal(config, out)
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
