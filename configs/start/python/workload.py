"""y = softmax(x), row by row."""

import ksweep
import numpy as np
from numpy.typing import NDArray


def describe(cols: int = 1024, rows: int = 256) -> dict[str, object]:
    """Each parameter is a key of the config. Figures run along the first."""
    return {
        "x": ksweep.input(rows, cols),
        "y": ksweep.output(rows, cols),
        "flops": 4 * rows * cols,
    }


def reference(x: NDArray[np.floating]) -> object:
    """The right answer. For checking it gets f64, and as a kernel the case's precision."""
    e = np.exp(x - x.max(axis=1, keepdims=True))
    return e / e.sum(axis=1, keepdims=True)
