"""A workload in Python. Its problem is a struct of 8-byte fields: the parameters, and then the
operands and numbers that its `describe` returns."""

from __future__ import annotations

import math
import numbers
import warnings
from typing import Any

from ksweep import Operand, _settings
from ksweep._arrays import Array, library_named
from ksweep._calls import bind, check_shape, matcher, parameters_of
from ksweep._dlpack import Memory
from ksweep._kernels import Json, Kernel
from ksweep._sources import source_of

PRECISIONS = ("f32", "f64", "tf32", "f16", "bf16")
WORK = ("flops", "bytes")
MOST_DIMENSIONS = 6
C_TYPES: dict[str | None, str] = {
    None: "ksweep_value",
    "float32": "float",
    "float64": "double",
    **{f"{sign}int{bits}": f"{sign}int{bits}_t" for sign in ("", "u") for bits in (8, 16, 32, 64)},
}


def describe_parameter(name: str, default: object) -> Json:
    if isinstance(default, bool):
        return {"name": name, "fallback": str(default).lower(), "choices": "false true"}
    if isinstance(default, int):
        least = min(default, 1) if default >= 0 else -(2**62)
        return {"name": name, "fallback": str(default), "least": least, "most": 2**62}
    if isinstance(default, (float, str)):
        kind = "number" if isinstance(default, float) else "text"
        return {"name": name, "fallback": str(default), "kind": kind}
    raise TypeError(f"the parameter {name} of `describe` needs a default: a number or a text")


def parameter_value(text: str, default: Any) -> Any:
    """In the type of its default."""
    return text == "true" if isinstance(default, bool) else type(default)(text)


def declaration_of(name: str, value: object) -> str:
    if isinstance(value, Operand):
        if value.dtype not in C_TYPES:
            known = ", ".join(filter(None, C_TYPES))
            raise TypeError(f"the dtype of {name} is none of the texts {known}")
        const = "const " if value.role in ("input", "fixed") else ""
        return f"{const}{C_TYPES[value.dtype]} *{name};"
    if isinstance(value, str):
        return f"const char *{name};"
    if isinstance(value, numbers.Real):
        return f"{'int64_t' if isinstance(value, numbers.Integral) else 'double'} {name};"
    raise TypeError(f"`describe` returns {name}, which is no operand and no number")


def field_of(name: str, value: Any) -> Json:
    if isinstance(value, str):
        return {"name": name, "value": value}
    if not isinstance(value, Operand):
        is_whole = isinstance(value, numbers.Integral)
        return {"name": name, "value": int(value) if is_whole else float(value)}
    shape = shape_of(value)
    if len(shape) > MOST_DIMENSIONS or 0 in shape[1:]:
        raise ValueError(f"{name} has over {MOST_DIMENSIONS} dimensions, or an inner one of 0")
    return {
        "name": name,
        "role": value.role,
        "shape": shape,
        "dtype": value.dtype or "",
        "low": float(value.low),
        "high": float(value.high),
        "tolerance": float(value.tolerance),
    }


def shape_of(operand: Operand) -> list[int]:
    """Given as numbers, or as one tuple of them."""
    shape: Any = operand.shape
    if len(shape) == 1 and not isinstance(shape[0], numbers.Real):
        shape = shape[0]
    return [length.__index__() for length in shape] or [1]


class Workload:
    def __init__(self, manifest: str) -> None:
        Kernel.deactivate()
        self.source = source_of(manifest)
        self.source.function("reference")
        describe = self.source.function("describe")
        self.defaults = {each.name: each.default for each in parameters_of(describe)}
        self.parameters = [describe_parameter(*each) for each in self.defaults.items()]
        self.evaluate(self.defaults)
        self.declarations = self.declare()
        self.on_gpu = False

        # Its own functions get arrays on the host.
        library = self.source.library
        self.library = library_named("numpy") if library.name == "cupy" else library

    def enter(self) -> None:
        Kernel.deactivate()
        self.source.show()
        _settings.write({})

    def evaluate(self, parameters: Json) -> None:
        described = self.source.function("describe")(**parameters)
        if not isinstance(described, dict):
            raise TypeError("`describe` must return a dict of its operands")
        self.work = {name: float(described.get(name, 0)) for name in WORK}
        self.fields = {**parameters, **described}
        for name in WORK:
            self.fields.pop(name, None)
        self.operands = {
            name: value for name, value in self.fields.items() if isinstance(value, Operand)
        }

    def declare(self) -> list[str]:
        return [declaration_of(*field) for field in self.fields.items()]

    def description(self) -> Json:
        precisions = getattr(self.source.module, "PRECISIONS", PRECISIONS)
        return {
            "name": self.source.main.stem,
            "summary": (self.source.module.__doc__ or "").strip().split("\n")[0],
            "precisions": precisions if isinstance(precisions, str) else " ".join(precisions),
            "throughput": getattr(self.source.module, "THROUGHPUT", ""),
            "parameters": [{"kind": "integer", **each} for each in self.parameters],
            "declarations": f"KSWEEP_PROBLEM({{ {' '.join(self.declarations)} }});\n",
            "fields": len(self.fields),
            "fills": any(operand.fill for operand in self.operands.values()),
        }

    def describe(self, texts: dict[str, str], device: str) -> Json:
        self.enter()
        self.on_gpu = device == "gpu"
        defaults = self.defaults.items()
        self.evaluate({name: parameter_value(texts[name], default) for name, default in defaults})
        if self.declare() != self.declarations:
            raise TypeError("`describe` must return the same names and types for every case")
        return {"fields": [field_of(*field) for field in self.fields.items()], **self.work}

    def array_at(self, operand: Operand, address: int) -> Array:
        shape = shape_of(operand)
        strides = [math.prod(shape[i + 1 :]) for i in range(len(shape))]
        return self.library.wrap(Memory(address, operand.dtype or "float64", shape, strides, None))

    def fill(self, name: str, address: int) -> None:
        operand = self.operands[name]
        if operand.fill:
            self.enter()
            operand.fill(self.array_at(operand, address))

    def compute(self, arrays: Json, on_gpu: bool) -> None:
        taken = {each.name for each in parameters_of(self.source.function("reference"))}
        used = {
            name: self.source.library.to_gpu(array) if on_gpu and name in taken else array
            for name, array in arrays.items()
        }
        call = bind(self.source.function("reference"), {**self.fields, **used}, {})
        roles = {name: operand.role for name, operand in self.operands.items()}
        library = self.source.library if on_gpu else self.library
        results = {
            name: used[name] for name, role in roles.items() if role in ("output", "updated")
        }
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", RuntimeWarning)  # wide data may overflow
            results.update(matcher(call, roles, library)(call()))
        for name, result in results.items():
            if result is not arrays[name]:
                array = library.to_host(library.as_array(result, arrays[name]))
                check_shape(name, array, arrays[name])
                self.library.copy(arrays[name], array)

    def reference(self, words: list[int]) -> None:
        """In f64. For a case on a GPU it runs there, if it can."""
        self.enter()
        addresses = dict(zip(self.fields, words))
        arrays = {
            name: self.array_at(each, addresses[name]) for name, each in self.operands.items()
        }
        library = self.source.library
        needs_gpu = library.name == "cupy"
        try:
            self.compute(arrays, on_gpu=needs_gpu or (self.on_gpu and library.has_gpu()))
        except Exception as error:
            if needs_gpu or "OutOfMemory" not in type(error).__name__:
                raise
            self.compute(arrays, on_gpu=False)
