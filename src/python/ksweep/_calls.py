"""Calls a user's function with the values that it names, and takes what it returns."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Sequence
from typing import Any, Callable

from ksweep._arrays import Array, Library


def parameters_of(function: Any) -> list[inspect.Parameter]:
    return list(inspect.signature(getattr(function, "forward", function)).parameters.values())


def bind(function: Any, values: dict[str, Any], others: dict[str, Any]) -> functools.partial[Any]:
    """`others` are for a function that takes any keyword."""
    chosen = {}
    for parameter in parameters_of(function):
        if parameter.kind is parameter.VAR_KEYWORD:
            chosen.update(others)
        elif parameter.name in values:
            chosen[parameter.name] = values[parameter.name]
        elif parameter.default is parameter.empty:
            name = getattr(function, "__name__", "it")
            raise TypeError(
                f"`{name}` takes `{parameter.name}`, which is none of {', '.join(values)}"
            )
    return functools.partial(function, **chosen)


def without_ones(shape: Sequence[int]) -> list[int]:
    return [length for length in shape if length != 1]


def check_shape(name: str, result: Array, output: Array) -> None:
    if result.shape != output.shape and without_ones(result.shape) != without_ones(output.shape):
        raise ValueError(
            f"it returns the shape {tuple(result.shape)} for {name}, "
            f"which has {tuple(output.shape)}"
        )


def matcher(
    call: functools.partial[Any], roles: dict[str, str], library: Library
) -> Callable[[Any], list[tuple[str, Any]]]:
    """Pairs what a call returns with the operands that it stands for: the outputs that the function
    does not take, or if there are none, all that are written."""
    written = [name for name, role in roles.items() if role in ("output", "updated")]
    not_taken = [name for name in written if name not in call.keywords]

    def match(returned: Any) -> list[tuple[str, Any]]:
        is_several = isinstance(returned, (tuple, list))
        results = list(returned) if is_several else [returned]
        if not not_taken and not all(isinstance(each, library.array_type) for each in results):
            return []
        names = written if len(results) == len(written) else not_taken
        if returned is not None and len(results) == len(names):
            return list(zip(names, results))
        if not_taken:
            raise TypeError(f"it must take or return {', '.join(not_taken)}")
        return []

    return match
