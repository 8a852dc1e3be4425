"""y = softmax(x), row by row."""

import ksweep
import torch


def describe(cols: int = 1024, rows: int = 4096) -> dict[str, object]:
    return {"x": ksweep.input(rows, cols), "y": ksweep.output(rows, cols), "flops": 4 * rows * cols}


def reference(x: torch.Tensor) -> torch.Tensor:
    return torch.softmax(x, dim=1)
