"""Settings that libraries keep for the whole process, and that each kernel must have to itself."""

from __future__ import annotations

import ctypes
import functools
import re
import sys
from pathlib import Path
from typing import Any

Settings = dict[str, Any]

TF32 = ("cuda.matmul.allow_tf32", "cudnn.allow_tf32")

# Below torch.backends. Sums keep f32, as in ksweep's own kernels, and cuDNN gets its best.
USUAL: Settings = {
    **dict.fromkeys(TF32, False),
    "cuda.matmul.allow_fp16_reduced_precision_reduction": False,
    "cuda.matmul.allow_bf16_reduced_precision_reduction": False,
    "cudnn.benchmark": True,
    "cudnn.deterministic": False,
    "cudnn.enabled": True,
}

BLAS_FILE = re.compile(r"/\S*lib(?:scipy_)?(?:openblas|mkl_rt|blis)[^/\s]*$", re.MULTILINE)
THREAD_SETTERS = [
    f"{prefix}openblas_set_num_threads{suffix}"
    for prefix in ("", "scipy_")
    for suffix in ("", "64_")
] + ["MKL_Set_Num_Threads", "bli_thread_set_num_threads"]


def usual_for(precision: str) -> Settings:
    return {**USUAL, **dict.fromkeys(TF32, precision == "tf32")}


def owner_of(name: str) -> tuple[Any, str]:
    *path, attribute = name.split(".")
    return functools.reduce(getattr, path, sys.modules["torch"].backends), attribute


def read() -> Settings:
    if "torch" not in sys.modules:
        return {}
    settings: Settings = {"dtype": sys.modules["torch"].get_default_dtype()}
    for name in USUAL:
        try:
            settings[name] = getattr(*owner_of(name))
        except RuntimeError:  # it has been switched on through fp32_precision
            settings[name] = True
    return settings


def write(settings: Settings) -> None:
    torch = sys.modules.get("torch")
    if not torch:
        return
    torch.set_grad_enabled(False)
    torch.set_default_dtype(settings.get("dtype", torch.float32))
    if hasattr(torch.backends, "fp32_precision"):
        torch.backends.fp32_precision = "none"
    torch.set_float32_matmul_precision("highest")
    for name, usual in USUAL.items():
        setattr(*owner_of(name), settings.get(name, usual))


def use_threads(threads: int) -> None:
    if "torch" in sys.modules:
        sys.modules["torch"].set_num_threads(threads)
    for path in set(BLAS_FILE.findall(Path("/proc/self/maps").read_text())):
        library = ctypes.CDLL(path)
        for name in THREAD_SETTERS:
            if hasattr(library, name):
                getattr(library, name)(threads)
