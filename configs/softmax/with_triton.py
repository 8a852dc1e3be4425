"""A softmax with a program for each row, which it holds in registers."""

import torch
import triton
import triton.language as tl


@triton.jit
def softmax(x: tl.tensor, y: tl.tensor, cols: int, BLOCK: tl.constexpr) -> None:
    column = tl.arange(0, BLOCK)
    place = tl.program_id(0).to(tl.int64) * cols + column
    row = tl.load(x + place, mask=column < cols, other=-float("inf")).to(tl.float32)
    powers = tl.exp(row - tl.max(row))
    tl.store(y + place, powers * (1 / tl.sum(powers)), mask=column < cols)


def run(x: torch.Tensor, y: torch.Tensor, rows: int, cols: int, WARPS: int = 4) -> None:
    softmax[(rows,)](x, y, cols, BLOCK=triton.next_power_of_2(cols), num_warps=WARPS)
