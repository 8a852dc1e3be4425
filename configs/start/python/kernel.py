"""A softmax that works on a few rows at a time, so that they stay in cache.

A kernel that imports torch, triton or cupy gets that library's arrays, on the GPU too.
"""

import numpy as np
from numpy.typing import NDArray


def run(x: NDArray[np.floating], y: NDArray[np.floating], ROWS: int = 16) -> None:
    """The call that is checked and timed. It names the operands, parameters and `tune` values that
    it wants. It may return y instead of taking it."""
    for first in range(0, len(x), ROWS):
        rows, out = x[first : first + ROWS], y[first : first + ROWS]
        np.subtract(rows, rows.max(axis=1, keepdims=True), out=out)
        np.exp(out, out=out)
        out /= out.sum(axis=1, keepdims=True)
