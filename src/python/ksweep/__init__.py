"""What a workload or a kernel in Python may import. A kernel need not.

A workload's `describe` declares its operands with `input`, `fixed`, `output` and `updated`.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Callable, NoReturn

__all__ = ["Operand", "fixed", "input", "metric", "note", "output", "skip", "updated"]


@dataclass(frozen=True)
class Operand:
    """An array that kernels read or write."""

    role: str
    shape: tuple[int, ...]
    dtype: str | None = None  # such as "int32"; by default the case's precision
    low: float = 0  # its random values are from `low` up to below `high`; -1 to 1 by default,
    high: float = 0  # and 0 to 100 for integers
    tolerance: float = 0  # of an output, if the one that follows from the precision will not do
    fill: Callable[[Any], object] | None = None  # changes the random values in place


def input(*shape: int, **options: Any) -> Operand:
    """Its values change between calls."""
    return Operand("input", shape, **options)


def fixed(*shape: int, **options: Any) -> Operand:
    """Its values do not, so a kernel may convert it when it prepares."""
    return Operand("fixed", shape, **options)


def output(*shape: int, **options: Any) -> Operand:
    """A kernel writes or returns all of it."""
    return Operand("output", shape, **options)


def updated(*shape: int, **options: Any) -> Operand:
    """Both input and output. It is restored before each call."""
    return Operand("updated", shape, **options)


class _Skip(Exception):
    pass


def skip(reason: str) -> NoReturn:
    """Ends a kernel's run, or a workload's case, as `skipped`."""
    raise _Skip(reason)


@dataclass
class _Remarks:
    note: str = ""
    metrics: dict[str, tuple[float, str]] = field(default_factory=dict)


_remarks = _Remarks()  # of the kernel that is running


def note(text: str) -> None:
    """Text for the run's `note` column."""
    _remarks.note = str(text)


def metric(name: str, value: float, unit: str = "") -> None:
    """A number for a column of your own."""
    _remarks.metrics[name] = (float(value), unit)
