"""A worker in which Python can be called. The interpreter loads the worker, which is C, and from
then on only answers it: src/worker/python.h has the other side."""

from __future__ import annotations

import ctypes
import json
import math
import os
import traceback
from typing import Any

import ksweep
from ksweep._kernels import Json, Kernel
from ksweep._sources import Source, source_of
from ksweep._workloads import Workload

ASK = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_char_p)
RUN = ctypes.CFUNCTYPE(ctypes.c_bool, ctypes.c_void_p, ctypes.c_void_p)

# Idle threads should sleep soon, and no compiler should work in the background.
ENVIRONMENT = {"OPENBLAS_THREAD_TIMEOUT": "20", "TORCHINDUCTOR_COMPILE_THREADS": "1"}


def explain(error: BaseException) -> Json:
    """Its traceback goes to the row's log, with the user's files under their own names."""
    if isinstance(error, ksweep._Skip):
        return {"error": str(error), "kind": "skipped"}
    layer = os.path.dirname(__file__)
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith((layer, "<frozen"))
    ]
    place = ""
    for frame in frames:
        _ = frame.line  # read from the copy, before that is renamed
        for top in Source.tops:
            if frame.filename.startswith(top):
                frame.filename = os.path.relpath(frame.filename, top)
                place = f"{frame.filename}:{frame.lineno}: "
    message = f"{type(error).__name__}: {error}".strip().removesuffix(":")
    os.write(2, f"{''.join(traceback.format_list(frames))}{message}\n".encode(errors="replace"))
    lines = [line.strip() for line in message.splitlines() if line.strip()]
    # Triton's message quotes the source first, and says what is wrong last.
    shown = lines[:1] + lines[-1:] if "Compil" in lines[0] and len(lines) > 1 else lines[:1]
    lacks_memory = "MemoryError" in type(error).__name__
    return {"error": place + " ".join(shown), "kind": "memory" if lacks_memory else "failed"}


class Server:
    """Each method but the last two answers the request of its name."""

    def __init__(self) -> None:
        self.kernels: dict[int, Kernel] = {}  # by the address of their context
        self.workload: Workload
        self.failure: Json = {}
        self.reply = ctypes.create_string_buffer(0)

    def import_libraries(self, object: str) -> None:
        source_of(object)

    def load_kernel(self, context: int, **request: Any) -> Json:
        kernel = self.kernels[context] = Kernel(request)
        return {"prepares": kernel.has("prepare"), "finishes": kernel.has("finish")}

    def prepare(self, context: int, problem: int) -> None:
        self.kernels[context].prepare(problem)

    def finish(self, context: int, problem: int) -> Json:
        kernel = self.kernels[context]
        kernel.finish(problem)
        metrics = kernel.remarks.metrics.items()
        return {
            "note": kernel.remarks.note,
            "metrics": {name: each for name, each in metrics if math.isfinite(each[0])},
        }

    def release(self, context: int) -> None:
        self.kernels[context].release()

    def unload(self, context: int) -> None:
        Kernel.deactivate()
        kernel = self.kernels.pop(context)
        kernel.calls.clear()

    def last_failure(self) -> Json:
        return self.failure

    def load_workload(self, object: str) -> Json:
        self.workload = Workload(object)
        return self.workload.description()

    def describe(self, values: dict[str, str], device: str) -> Json:
        return self.workload.describe(values, device)

    def fill(self, name: str, address: int) -> None:
        self.workload.fill(name, address)

    def reference(self, words: list[int]) -> None:
        self.workload.reference(words)

    def ask(self, text: bytes) -> int:
        try:
            request = json.loads(text)
            reply = json.dumps(getattr(self, request.pop("do"))(**request) or {}, allow_nan=False)
        except BaseException as error:
            reply = json.dumps(explain(error))
        self.reply = ctypes.create_string_buffer(reply.encode())
        return ctypes.addressof(self.reply)

    def run(self, context: int, problem: int) -> bool:
        try:
            self.kernels[context].call(problem)
        except BaseException as error:
            self.failure = explain(error)
            return False
        return True


def serve(library: str) -> int:
    for name, value in ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    server = Server()
    worker = ctypes.CDLL(library, ctypes.RTLD_GLOBAL)
    os._exit(worker.ksweep_python_worker(ASK(server.ask), RUN(server.run)))
