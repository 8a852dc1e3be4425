"""Memory of ksweep's, offered to other libraries through DLPack."""

from __future__ import annotations

import ctypes
import re
from typing import Any

ON_CPU, ON_CUDA = 1, 2
TYPE_CODES = {"int": 0, "uint": 1, "float": 2, "bfloat": 4, "complex": 5}
CAPSULE_NAME = b"dltensor"


class ManagedTensor(ctypes.Structure):
    """DLManagedTensor, with its inner structs written out."""

    _fields_ = [
        ("data", ctypes.c_void_p),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
        ("manager_ctx", ctypes.c_void_p),
        ("deleter", ctypes.c_void_p),
    ]


new_capsule = ctypes.PYFUNCTYPE(
    ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p
)(("PyCapsule_New", ctypes.pythonapi))

# A library reads one when it frees its array, which a kernel may keep for as long as it likes.
lent: dict[object, ManagedTensor] = {}


class Memory:
    """Strides count elements. `gpu` is the device's number, or None for the host."""

    def __init__(
        self, address: int, dtype: str, shape: list[int], strides: list[int], gpu: int | None
    ) -> None:
        self.address, self.dtype, self.gpu = address, dtype, gpu
        self.shape, self.strides = tuple(shape), tuple(strides)
        self.kind, bits = re.findall(r"\D+|\d+", dtype)
        self.element_bytes = int(bits) // 8
        last = sum((length - 1) * stride for length, stride in zip(shape, strides))
        self.end = address + (last + 1) * self.element_bytes

    def __dlpack_device__(self) -> tuple[int, int]:
        return (ON_CPU, 0) if self.gpu is None else (ON_CUDA, self.gpu)

    def __dlpack__(self, **wishes: Any) -> object:
        key = (self.address, self.gpu, self.dtype, self.shape, self.strides)
        if key not in lent:
            numbers = ctypes.c_int64 * len(self.shape)
            lent[key] = ManagedTensor(
                self.address,
                *self.__dlpack_device__(),
                len(self.shape),
                TYPE_CODES[self.kind],
                8 * self.element_bytes,
                1,
                numbers(*self.shape),
                numbers(*self.strides),
            )
        return new_capsule(ctypes.addressof(lent[key]), CAPSULE_NAME, None)
