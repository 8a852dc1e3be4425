"""What ksweep must know of NumPy, PyTorch and CuPy."""

from __future__ import annotations

import functools
import importlib
import sys
from types import SimpleNamespace
from typing import Any, Callable

from ksweep import skip
from ksweep._dlpack import Memory

Array = Any


class Library:
    """NumPy, and what the others share with it."""

    name = "numpy"
    case: object = None  # that it was last used on

    def __init__(self) -> None:
        self.module: Any = importlib.import_module(self.name)
        self.array_type = self.module.ndarray if self.name != "torch" else self.module.Tensor

    def use_gpu(self, index: int, stream: int) -> None:
        skip("NumPy has no arrays on a GPU; import torch or cupy")

    def begin_case(self) -> None:
        """Forgets what was kept for other operands."""

    def wrap(self, memory: Memory) -> Array:
        """Through its own protocol, since it makes an array from DLPack read-only."""
        if memory.dtype == "bfloat16":
            skip("NumPy has no bf16")
        interface = {
            "version": 3,
            "data": (memory.address, False),
            "typestr": self.module.dtype(memory.dtype).str,
            "shape": memory.shape,
            "strides": tuple(stride * memory.element_bytes for stride in memory.strides),
        }
        return self.module.asarray(SimpleNamespace(__array_interface__=interface))

    def is_like(self, array: Array, model: Array) -> bool:
        """Whether it is plain writable memory of the same type, both with no gaps, by rows."""
        return bool(
            type(array) is self.array_type
            and array.dtype == model.dtype
            and array.flags.c_contiguous
            and model.flags.c_contiguous
            and getattr(array.flags, "writeable", True)
        )

    def address(self, array: Array) -> int:
        return int(array.__array_interface__["data"][0])

    def as_array(self, value: object, model: Array) -> Array:
        array = self.module.asarray(value)
        if array.dtype.kind == "O":
            raise TypeError(f"it returns a {type(value).__name__}, which is no array")
        return array

    def copy(self, to: Array, source: Array) -> None:
        to[...] = source.reshape(to.shape)

    def poison(self, array: Array) -> None:
        array.reshape(-1).view("uint8").fill(0xFF)

    def with_own_memory(self, call: Callable[[], object]) -> Callable[[], object]:
        """A recording goes on writing to what was freed while it was made. So that must come from
        a pool from which nothing lasting is taken."""
        return call

    def has_gpu(self) -> bool:
        return False

    def to_gpu(self, array: Array) -> Array:
        return self.module.asarray(array)

    def to_host(self, array: Array) -> Array:
        return array


class CuPy(Library):
    name = "cupy"

    def use_gpu(self, index: int, stream: int) -> None:
        self.module.cuda.Device(index).use()
        self.stream = self.module.cuda.ExternalStream(stream, index)
        self.stream.use()

    def wrap(self, memory: Memory) -> Array:
        if memory.gpu is None:
            skip("CuPy has no arrays on the CPU")
        if memory.dtype == "bfloat16":
            skip("CuPy has no bf16")
        return self.module.from_dlpack(memory)

    def address(self, array: Array) -> int:
        return int(array.data.ptr)

    def with_own_memory(self, call: Callable[[], object]) -> Callable[[], object]:
        """It cannot grow while a recording is made, so earlier calls use it too."""
        pool = self.module.cuda.MemoryPool()

        def call_in_pool() -> object:
            with self.module.cuda.using_allocator(pool.malloc):
                return call()

        return call_in_pool

    def to_host(self, array: Array) -> Array:
        return array.get()


class PyTorch(Library):
    name = "torch"
    on_gpu = False
    pool: Any = None

    def use_gpu(self, index: int, stream: int) -> None:
        cuda = self.module.cuda
        if not cuda.is_available():
            raise RuntimeError(f"PyTorch {self.module.__version__} cannot use this GPU")
        cuda.set_device(index)
        cuda.set_stream(cuda.ExternalStream(stream, index))
        self.on_gpu = True

    def begin_case(self) -> None:
        # Or torch.compile would make slower code for any size, and after a few give up.
        if "torch._dynamo" in sys.modules:
            self.module.compiler.reset()
        if self.on_gpu:
            self.pool = None
            self.module.cuda.empty_cache()
            self.pool = self.module.cuda.MemPool()

    def wrap(self, memory: Memory) -> Array:
        return self.module.from_dlpack(memory)

    def is_like(self, array: Array, model: Array) -> bool:
        return bool(
            type(array) is self.array_type
            and array.dtype is model.dtype
            and array.is_cuda == model.is_cuda
            and array.layout is model.layout
            and array.is_contiguous()
            and model.is_contiguous()
            and not array.is_conj()
            and not array.is_neg()
        )

    def address(self, array: Array) -> int:
        return int(array.data_ptr())

    def as_array(self, value: object, model: Array) -> Array:
        if isinstance(value, self.array_type):
            return value
        if isinstance(value, (int, float, complex)):
            return self.module.tensor(value, dtype=model.dtype)
        if not hasattr(value, "__dlpack__") and not hasattr(value, "__array__"):
            raise TypeError(f"it returns a {type(value).__name__}, which is no array")
        return self.module.as_tensor(value)

    def copy(self, to: Array, source: Array) -> None:
        to.copy_(source.detach().reshape(to.shape))

    def poison(self, array: Array) -> None:
        with self.module.inference_mode(array.is_inference()):
            array.detach().view(-1).view(self.module.uint8).fill_(0xFF)

    def with_own_memory(self, call: Callable[[], object]) -> Callable[[], object]:
        cuda = self.module.cuda

        def call_in_pool() -> object:
            if not cuda.is_current_stream_capturing():
                return call()
            with cuda.use_mem_pool(self.pool):
                return call()

        return call_in_pool if self.on_gpu else call

    def has_gpu(self) -> bool:
        return bool(self.module.cuda.is_available())

    def to_gpu(self, array: Array) -> Array:
        return array.cuda()


@functools.cache
def library_named(name: str) -> Library:
    return {"numpy": Library, "cupy": CuPy, "torch": PyTorch}[name]()


def libraries_for(imports: list[str]) -> list[Library]:
    """Those that a source uses. It gets the arrays of the first."""
    names = ["torch"] if "torch" in imports or "triton" in imports else []
    names += ["cupy"] if "cupy" in imports else []
    return [library_named(name) for name in names or ["numpy"]]
