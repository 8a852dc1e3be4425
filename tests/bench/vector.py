"""Measures `fused` on long vectors, beside the libraries that are installed.

Usage: vector.py cpu|gpu OUT [SIZE]. On the CPU the peers are NumPy and numexpr, on all threads. On
a GPU they are PyTorch and cupy.fuse, timed as ksweep times a hot kernel: by events around a graph.
"""

import importlib
import json
import os
import re
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from common import ROOT, Row, geometric_mean, sweep

Call = Callable[[], object]
NAMES = {"asin": "arcsin", "acos": "arccos", "atan": "arctan", "min": "minimum", "max": "maximum"}
SHORTHANDS = {
    "copy": "y = x",
    "scal": "x = a*x",
    "axpy": "y = a*x + y",
    "add": "z = x + y",
    "triad": "z = x + a*y",
    "dot": "r = dot(x, y)",
    "fill": "y = a",
}


def shipped() -> list[str]:
    text = (ROOT / "configs" / "vector.cfg").read_text(encoding="utf-8")
    return re.findall(r'"([^"]*)"', text[text.index("\nexpressions") :].split("];")[0])


def median_seconds(call: Call) -> float:
    times = []
    for _ in range(6):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def cpu_peers(row: Row) -> dict[str, float]:
    """NumPy runs the statement as typed, in place where it can; numexpr writes to `out`."""
    numpy, numexpr = importlib.import_module("numpy"), importlib.import_module("numexpr")
    numexpr.set_num_threads(int(row["threads"]))
    kind = numpy.float32 if row["precision"] == "f32" else numpy.float64
    values = {
        name: numpy.random.default_rng(1).random(int(row["size"]), kind) + kind(0.01)
        for name in "xyz"
    }
    values |= {"a": kind(0.75), "b": kind(0.375)}
    out, right = SHORTHANDS.get(row["input"], row["input"]).split(" = ", 1)
    reduces = out not in values
    right = right if reduces else re.sub(r"\w+", lambda word: NAMES.get(word[0], word[0]), right)
    scope = vars(numpy) | values | {"norm": numpy.linalg.norm}
    direct = {
        "fill": "y.fill(a)",
        "copy": "copyto(y, x)",
        "scal": "multiply(x, a, out=x)",
        "axpy": "add(a*x, y, out=y)",
        "add": "add(x, y, out=z)",
        "triad": "add(x, a*y, out=z)",
    }
    peers = {"numpy": median_seconds(lambda: eval(direct.get(row["input"], right), scope))}
    if not reduces and row["input"] != "fill":
        peers["numexpr"] = median_seconds(
            lambda: numexpr.evaluate(right, values, out=values[out], casting="same_kind")
        )
    return peers


def gpu_peers(row: Row) -> dict[str, float]:
    if row["input"] != "z = a*x + b*y" or row["offset"] != "0":
        return {}
    torch, cupy = importlib.import_module("torch"), importlib.import_module("cupy")
    kind = torch.float32 if row["precision"] == "f32" else torch.float64
    x, y, z = (torch.rand(int(row["size"]), dtype=kind, device="cuda") for _ in range(3))
    arrays = [cupy.from_dlpack(tensor) for tensor in (x, y, z)]

    def assign(u: Any, v: Any, w: Any) -> None:
        w[...] = 0.75 * u + 0.375 * v

    def by_graph(call: Call) -> float:
        graph, stream, times = torch.cuda.CUDAGraph(), torch.cuda.Stream(), []
        with cupy.cuda.ExternalStream(stream.cuda_stream):
            call()
            with torch.cuda.graph(graph, stream=stream):
                call()
        for _ in range(12):
            start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
            graph.replay()
            start.record()
            graph.replay()
            end.record()
            end.synchronize()
            times.append(1e-3 * float(start.elapsed_time(end)))
        return statistics.median(times)

    fused = cupy.fuse(assign)
    return {
        "torch": by_graph(lambda: 0.75 * x + 0.375 * y),
        "cupy.fuse": by_graph(lambda: fused(*arrays)),
    }


def main() -> None:
    device, out = sys.argv[1], Path(sys.argv[2])
    os.environ.pop("OPENBLAS_CORETYPE", None)
    out.mkdir(parents=True, exist_ok=True)
    rows, _ = sweep(
        out,
        "vector",
        f'workload = "vector"; devices = "{device}"; precisions = ["f32", "f64"];'
        f'measure = {{ samples = 12; }}; sizes = "{sys.argv[3] if sys.argv[3:] else "2^27"}";'
        f"expressions = {json.dumps(shipped())};"
        'sweeps = ({ name = "whole"; },'
        '{ name = "odd"; offsets = { x = 1; y = 2; z = 3; }; kernels = "fused"; });',
    )
    cases: dict[tuple[str, ...], dict[str, Row]] = {}
    for row in rows:
        cases.setdefault((row["sweep"], row["precision"], row["input"]), {})[row["kernel"]] = row
    over_peers = []
    for key, kernels in cases.items():
        fused = kernels.pop("fused")
        seconds = float(fused["time_s"])
        peers = {} if key[0] == "odd" else (cpu_peers if device == "cpu" else gpu_peers)(fused)
        over_peers += [min(peers.values()) / seconds] if peers else []
        peers |= {name: float(row["time_s"]) for name, row in kernels.items()}
        print(
            *key,
            f"| {1e6 * seconds:.0f} us, {float(fused['ceiling_fraction']):.1%} |",
            *(f"{name} {other / seconds:.2f}x" for name, other in peers.items()),
        )
    print(f"Over the faster peer: {geometric_mean(over_peers):.2f}x")


if __name__ == "__main__":
    main()
