"""How soon a search reaches 95% of the best speed, beside Kernel Tuner. It needs a GPU and CuPy.

Usage: search.py OUT SEED...   MOST_SECONDS limits each search, and is 120 by default

Both search the space of configs/search.cfg, with nothing cached. All its tunings are timed first,
into OUT/space.tsv, and that table judges both. OUT/trials.tsv lists what each tried, and when.
"""

import itertools
import json
import multiprocessing
import os
import random
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, Callable, TypeVar

import cupy
import kernel_tuner
import numpy
from common import KSWEEP, ROOT
from kernel_tuner.observers import BenchmarkObserver
from kernel_tuner.searchspace import Searchspace

SIZE = 2048
GOAL = 0.95
MOST_SECONDS = float(os.environ.get("MOST_SECONDS", "120"))
VALUES = {
    "BM": [32, 64, 128, 256],
    "BN": [32, 64, 128, 256],
    "BK": [4, 8, 16, 32],
    "TM": [2, 4, 8, 16],
    "TN": [2, 4, 8, 16],
}
REQUIRE = [
    "64 <= BM // TM * (BN // TN) <= 512",
    "(BM + 4 + BN) * BK * 4 <= 48 * 1024",
    "TM * TN <= 128",
]

Tuning = tuple[int, ...]
Trials = list[tuple[float, Tuning]]  # each with the seconds at which its result came
Result = TypeVar("Result")


def tuning_of(values: dict[str, Any]) -> Tuning:
    return tuple(int(values[name]) for name in VALUES)


def threads_of(tuning: Tuning) -> int:
    rows, columns, _, thread_rows, thread_columns = tuning
    return rows // thread_rows * (columns // thread_columns)


def device_code() -> str:
    source = (ROOT / "configs/search/gemm.cu").read_text()
    return source[source.index("#ifndef BM") : source.index("void ksweep_run")]


def operands() -> list[Any]:
    a, b, c = numpy.random.default_rng(1).random((3, SIZE, SIZE), dtype=numpy.float32)
    size = numpy.int32(SIZE)
    return [size, a, size, b, size, c, size]


def in_new_process(function: Callable[..., Result], *arguments: Any) -> Result:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def cubin_of(folder: Path, tuning: Tuning) -> Path:
    cubin = folder / ("-".join(map(str, tuning)) + ".cubin")
    macros = [f"-D{name}={value}" for name, value in zip(VALUES, tuning)]
    command = ["nvcc", "-cubin", "-arch=native", *macros, "-o", cubin.name, "gemm.cu"]
    subprocess.run(command, cwd=folder, check=True)
    return cubin


def time_cubin(cubin: Path, tuning: Tuning, arguments: tuple[Any, ...]) -> float:
    kernel = cupy.RawModule(path=str(cubin)).get_function("multiply")
    blocks = (SIZE // tuning[1], SIZE // tuning[0])
    events = [cupy.cuda.Event() for _ in range(6)]
    for event in events:
        kernel(blocks, (threads_of(tuning),), arguments)
        event.record()
    events[-1].synchronize()
    gaps = [float(cupy.cuda.get_elapsed_time(*pair)) for pair in zip(events, events[1:])]
    return statistics.median(gaps)


def time_all(out: Path) -> dict[Tuning, float]:
    """Returns milliseconds."""
    folder = out / "cubins"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "gemm.cu").write_text(device_code())
    tunings = sorted(Searchspace(VALUES, REQUIRE, max_threads=1024).list)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        cubins = list(pool.map(cubin_of, itertools.repeat(folder), tunings))
    arguments = tuple(cupy.asarray(operand) if operand.ndim else operand for operand in operands())
    return {tuning: time_cubin(cubin, tuning, arguments) for tuning, cubin in zip(tunings, cubins)}


def tunings_in_journal(folder: Path) -> list[Tuning]:
    lines = [line for log in folder.glob("log-*") for line in log.read_text().split("\n")[:-1]]
    runs = [run for line in lines for run in json.loads(line).get("runs", [])]
    searched = [tuning_of(run["values"]) for run in runs if "search" in run and "time" in run]
    return list(dict.fromkeys(searched))


def race_ksweep(folder: Path, seed: int, good: set[Tuning]) -> Trials:
    shutil.copytree(ROOT / "configs/search", folder / "search")
    config = (ROOT / "configs/search.cfg").read_text()
    limits = f"seconds = {MOST_SECONDS}; seed = {seed};"
    (folder / "search.cfg").write_text(config.replace("tunings = 100;", limits))
    command = [KSWEEP, "run", "search.cfg", "--out", "out"]
    environment = {**os.environ, "KSWEEP_CACHE": str(folder / "cache")}
    trials: Trials = []
    start = time.perf_counter()
    with subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL) as run:
        while run.poll() is None and good.isdisjoint(tuning for _, tuning in trials):
            time.sleep(0.05)
            new = tunings_in_journal(folder / "out/journal")[len(trials) :]
            trials += [(time.perf_counter() - start, tuning) for tuning in new]
        run.send_signal(signal.SIGINT)
    return trials


class Reached(BaseException):
    """Ends Kernel Tuner's search."""


class Watcher(BenchmarkObserver):  # type: ignore[misc]
    def __init__(self, good: set[Tuning]) -> None:
        self.good = good
        self.seconds: dict[Tuning, float] = {}
        self.start = time.perf_counter()

    def register_configuration(self, values: dict[str, Any]) -> None:
        self.tuning = tuning_of(values)

    def get_results(self) -> dict[str, float]:
        self.seconds[self.tuning] = time.perf_counter() - self.start
        if self.tuning in self.good:
            raise Reached
        return {}


def block_of(values: dict[str, Any], _names: Any = None) -> tuple[int, int, int]:
    return (threads_of(tuning_of(values)), 1, 1)


def race_kernel_tuner(folder: Path, seed: int, good: set[Tuning]) -> Trials:
    """With its best strategy. It checks no result, and its imports are not counted."""
    os.environ.update(CUPY_CACHE_IN_MEMORY="1", CUDA_CACHE_PATH=str(folder))
    # It expects the block's size as a parameter, which would make its space sparser than ours.
    kernel_tuner.util.get_thread_block_dimensions = block_of
    random.seed(seed)
    numpy.random.seed(seed)
    arguments = operands()
    watcher = Watcher(good)
    with suppress(Reached):
        kernel_tuner.tune_kernel(
            "multiply",
            device_code(),
            (SIZE, SIZE),
            arguments,
            VALUES,
            grid_div_x=["BN"],
            grid_div_y=["BM"],
            restrictions=REQUIRE,
            lang="cupy",
            quiet=True,
            observers=[watcher],
            strategy="adaptive_tabu_greywolf",
            strategy_options={"time_limit": MOST_SECONDS},
        )
    return [(seconds, tuning) for tuning, seconds in watcher.seconds.items()]


def line_of(*cells: object) -> str:
    return "\t".join(map(str, cells)) + "\n"


def main() -> None:
    out = Path(sys.argv[1]).resolve()
    times = in_new_process(time_all, out)
    rows = [line_of(*tuning, "ok", milliseconds) for tuning, milliseconds in times.items()]
    (out / "space.tsv").write_text(line_of(*VALUES, "status", "time_ms") + "".join(rows))
    best = min(times.values())
    good = {tuning for tuning in times if best / times[tuning] >= GOAL}
    print(f"{len(good)} of {len(times)} tunings reach {GOAL:.0%} of the best, {best:.3f} ms")
    racers = {"ksweep": race_ksweep, "Kernel Tuner": race_kernel_tuner}
    with (out / "trials.tsv").open("w", buffering=1) as log:
        log.write(line_of("tool", "seed", "seconds", *VALUES))
        for seed, (name, race) in itertools.product(map(int, sys.argv[2:]), racers.items()):
            with tempfile.TemporaryDirectory() as folder:
                trials = in_new_process(race, Path(folder), seed, good)
            log.writelines(line_of(name, seed, seconds, *tuning) for seconds, tuning in trials)
            reached = max(best / times[tuning] for _, tuning in trials)
            print(
                f"{name}, seed {seed}: {reached:.1%} after {trials[-1][0]:.1f} s "
                f"and {len(trials)} tunings"
            )


if __name__ == "__main__":
    main()
