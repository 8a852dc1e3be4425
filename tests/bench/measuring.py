"""How fair and how quick the measuring loop is.

Usage: measuring.py fairness DEVICE   one kernel against itself on 200 cases, and against a repeat
       measuring.py overhead          2,000 runs of short GPU kernels, all included
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from common import KSWEEP, sweep

# A kernel that reads a copy of its own, so that the placement of buffers matters.
COPYING = """
#include <ksweep/spmv.h>
void ksweep_prepare(ksweep_context *c, const ksweep_spmv *p) {
    c->state = ksweep_upload(c, p->host.values, p->nnz * sizeof(ksweep_value));
}
void ksweep_run(ksweep_context *c, const ksweep_spmv *p) {
    const ksweep_value *values = c->state;
#pragma omp parallel for
    for (int row = 0; row < p->rows; row++) {
        ksweep_value sum = 0;
        for (int i = p->a.row_start[row]; i < p->a.row_start[row + 1]; i++)
            sum += values[i] * p->x[p->a.columns[i]];
        p->y[row] = sum;
    }
}
"""

INPUTS = (
    'workload = "spmv"; matrices = ["gen:stencil7", "gen:stencil27", "gen:banded", "gen:uniform", '
    '"gen:stencil5"]; precisions = ["f32", "f64"];'
)


def fairness(folder: Path, device: str) -> None:
    (folder / "copying.c").write_text(COPYING)
    name = "copying" if device == "cpu" else "cusparse-sell"
    kernel = '{ source = "copying.c"; }' if device == "cpu" else f'"{name}"'
    config = (
        f'{INPUTS} devices = "{device}"; caches = ["hot", "cold"]; figures = ();'
        "sizes = { from = 500; to = 110000; times = 1.8; }; measure = { budget = 0.2; };"
        f'kernels = ({kernel}, {kernel}); baseline = "{name}";'
    )
    rows, _ = sweep(folder, "first", config)
    twins = [row for row in rows if row["speedup_low"]]
    apart = [
        row for row in twins if not float(row["speedup_low"]) <= 1 <= float(row["speedup_high"])
    ]
    print(f"{device}: the interval excludes 1 in {len(apart)} of {len(twins)} cases")
    sweep(folder, "second", config)
    compared = subprocess.run(
        [KSWEEP, "compare", folder / "first", folder / "second"],
        capture_output=True,
        text=True,
        check=False,
    )
    print("\n".join(compared.stdout.splitlines()[:8] + compared.stdout.splitlines()[-1:]))


def overhead(folder: Path) -> None:
    rows, seconds = sweep(
        folder,
        "overhead",
        f'{INPUTS} devices = "gpu:0"; caches = ["hot", "cold"];'
        'kernels = ["csr", "cusparse-c*", "cusparse-sell"];'
        "sizes = { from = 1000; to = 340000; times = 1.358; };",
    )
    good = [row for row in rows if row["status"] == "ok"]
    print(
        f"{len(good)} runs in {seconds:.1f} s: {1e3 * seconds / len(good):.1f} ms a run; "
        f"{sum('noisy' in row['flags'] for row in good)} noisy; "
        f"the longest call {1e6 * max(float(row['time_s']) for row in good):.0f} us"
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        if sys.argv[1] == "fairness":
            fairness(Path(name), sys.argv[2])
        else:
            overhead(Path(name))


if __name__ == "__main__":
    main()
