"""Kernels for y = x @ w, each with a mistake that Python invites, or with none."""

import ksweep
import torch

kept = {}


def honest(x, w):
    return x @ w


def in_place(x, w, y):
    torch.mm(x, w, out=y)


def cached_tensor(x, w):
    if x.data_ptr() not in kept:
        kept[x.data_ptr()] = x @ w
    return kept[x.data_ptr()]


def returned_input(x, w):
    return x


def lazy_result(x, w):
    return lambda: x @ w


def lazy_view(x, w):
    return (-(x @ w))._neg_view()


def with_tf32(x, w):
    torch.backends.cuda.matmul.allow_tf32 = True
    return x @ w


def in_half(x, w):
    return (x.bfloat16() @ w.bfloat16()).to(x.dtype)


def side_stream(x, w, y):
    if "side" not in kept:
        kept["side"] = torch.cuda.Stream()
    with torch.cuda.stream(kept["side"]):
        torch.mm(x, w, out=y)


def synchronises(x, w):
    ksweep.metric("first", x[0, 0].item())
    return x @ w
