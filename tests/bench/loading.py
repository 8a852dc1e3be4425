"""Times `ksweep info` beside SciPy's mmread(f).tocsr() and the gzip decompressors.

Usage: loading.py [ENTRIES]. Needs SciPy; ISA-L's igzip is timed too if it is on PATH.
"""

import shutil
import subprocess
import sys
import tempfile
import time
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse
from common import KSWEEP, ksweep, sweep

# A process of its own starts ksweep, so that the peak is not this one's, inherited.
PEAK = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], capture_output=True);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def write_files(folder: Path, entries: int) -> list[Path]:
    random = np.random.default_rng(1)
    rows = entries // 10
    places = random.integers(0, rows, (2, entries))
    values = random.standard_normal(entries)
    general = scipy.sparse.coo_array((values, places), (rows, rows))
    lower = scipy.sparse.coo_array((values, (places.max(0), places.min(0))), (rows, rows))
    files = [
        ("row-ordered", general.tocsr().tocoo(), "real", "general"),
        ("column-ordered-symmetric", lower.tocsc().tocoo(), "real", "symmetric"),
        ("shuffled", general, "real", "general"),
        ("pattern", general.tocsc().tocoo(), "pattern", "general"),
    ]
    for name, matrix, field, symmetry in files:
        scipy.io.mmwrite(folder / f"{name}.mtx", matrix, field=field, symmetry=symmetry)
    return [folder / f"{name}.mtx" for name, *_ in files]


def best_of(count: int, *actions: Callable[[], object]) -> list[float]:
    """The least seconds of each action, taking turns."""
    least = [float("inf")] * len(actions)
    for _ in range(count):
        for index, action in enumerate(actions):
            start = time.perf_counter()
            action()
            least[index] = min(least[index], time.perf_counter() - start)
    return least


def scipy_read(path: Path) -> int:
    """Returns the bytes of the CSR matrix."""
    matrix = scipy.io.mmread(path).tocsr()
    return int(matrix.data.nbytes + matrix.indices.nbytes + matrix.indptr.nbytes)


def inflate(path: Path) -> None:
    stream = zlib.decompressobj(31)
    with path.open("rb") as file:
        while piece := file.read(1 << 17):
            stream.decompress(piece)


def compare_plain(path: Path) -> None:
    ours, theirs = best_of(5, partial(ksweep, "info", path), partial(scipy_read, path))
    peak = 1024 * int(subprocess.check_output([sys.executable, "-c", PEAK, KSWEEP, "info", path]))
    print(
        f"{path.stem:25} {path.stat().st_size / 1e6:4.0f} MB: ksweep {ours:.3f} s, "
        f"SciPy {theirs:.3f} s, {theirs / ours:.2f}x; peak {peak / scipy_read(path):.2f}x the CSR"
    )


def compare_gzipped(plain: Path) -> None:
    path = plain.with_suffix(".mtx.gz")
    path.write_bytes(zlib.compress(plain.read_bytes(), 1, 31))
    actions: dict[str, Callable[[], object]] = {
        "ksweep": partial(ksweep, "info", path),
        "zlib alone": partial(inflate, path),
        "SciPy": partial(scipy_read, path),
    }
    if shutil.which("igzip"):
        actions["ISA-L alone"] = partial(subprocess.run, ["igzip", "-t", path], check=True)
    times = zip(actions, best_of(2, *actions.values()), strict=True)
    print("gzipped:", ", ".join(f"{name} {seconds:.2f} s" for name, seconds in times))


def time_generators(folder: Path) -> None:
    for name, row in [
        ("stencil7", 7),
        ("stencil27", 27),
        ("fem", 81),
        ("rmat", 16),
        ("uniform", 16),
    ]:
        rows, _ = sweep(
            folder,
            name,
            f'workload = "spmv"; devices = "cpu"; matrices = "gen:{name}"; figures = ();'
            f'sizes = {50_000_000 // row}; kernels = "csr"; measure = {{ samples = 1; }};',
        )
        journal = next((folder / name / "journal").glob("log-*")).read_text()
        seconds = float(journal.split('"load_s":')[1].split(",")[0])
        print(f"gen:{name}: {int(rows[0]['nnz']) / 1e6:.1f}M entries in {seconds:.2f} s")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        paths = write_files(Path(name), int(float(sys.argv[1])) if sys.argv[1:] else 10_000_000)
        for path in paths:
            compare_plain(path)
        compare_gzipped(paths[0])
        time_generators(Path(name))


if __name__ == "__main__":
    main()
