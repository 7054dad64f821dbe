"""Which device and precision a model runs in."""

import ctypes
import runpy
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from emofuse.errors import UserError
from emofuse.progress import warn
from emofuse.settings.extraction import Precision

_pinning = threading.Lock()
_callers: list[int] = []  # the first holds the setting that the last to leave puts back


@dataclass(frozen=True)
class Runtime:
    device: str
    precision: str


@cache
def device() -> str:
    """CUDA, if there is a GPU that this build of torch can compute on."""
    if not _may_have_gpu():
        return "cpu"
    import torch

    with warnings.catch_warnings(action="ignore"):  # torch's own account of an unfit GPU takes a dozen lines
        if not torch.cuda.is_available():
            return "cpu"
        try:
            torch.ones(1, device="cuda").add_(1).item()
        except torch.OutOfMemoryError:
            return "cuda"  # it is only busy, and changing device for that would change the features' keys
        except RuntimeError as error:
            warn(f"This torch can't run on the GPU ({str(error).strip().splitlines()[0]}), so the CPU is used.")
            return "cpu"
    return "cuda"


def _may_have_gpu() -> bool:
    """Found without importing torch, which takes seconds. PyPI's torch is a CUDA build, even where there is no GPU."""
    package = find_spec("torch")
    build = runpy.run_path(str(Path(package.origin).with_name("version.py"))) if package and package.origin else {}
    return bool(build.get("hip") or (build.get("cuda") and _has_cuda_driver()))


def _has_cuda_driver() -> bool:
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return True


def cpu_features() -> Any:
    import numpy as np

    return np.show_config("dicts")["SIMD Extensions"]


def describe(device: str) -> str:
    """What decides which kernels torch runs, and so how it rounds."""
    import torch

    if device == "cuda":
        return f"{torch.cuda.get_device_name()} {torch.version.cuda}"
    flags = sorted(name for name, value in torch.cpu.get_capabilities().items() if value is True)
    return " ".join([torch.backends.cpu.get_cpu_capability(), *flags])


def detect(wanted: Precision, has_graph: bool = False) -> Runtime:
    """CUDA when present. `auto` is the fastest precision here, which on a CPU is int8 for a model that `has_graph`."""
    if device() == "cuda":
        import torch

        if wanted == "int8":
            raise UserError("precision: int8 runs on the CPU only. Choose auto, or set CUDA_VISIBLE_DEVICES=''.")
        native = "bfloat16" if torch.cuda.is_bf16_supported(including_emulation=False) else "float16"
        return Runtime("cuda", native if wanted == "auto" else wanted)
    if wanted != "auto":
        return Runtime("cpu", wanted)
    if has_graph:
        return Runtime("cpu", "int8")
    import torch

    in_use = torch.backends.cpu.get_cpu_capability()  # honours ATEN_CPU_CAPABILITY
    if in_use == "AVX512" and torch.cpu.get_capabilities().get("avx512_bf16"):
        return Runtime("cpu", "bfloat16")
    return Runtime("cpu", "int8" if in_use in ("AVX2", "AVX512") else "float32")


def as_trained(precision: str) -> Runtime:
    """The runtime whose features are nearest to those of `precision`.

    That is itself, unless this hardware would emulate a half precision. float32 is the nearest to any other.
    """
    if precision == "int8":
        return Runtime("cpu", "int8")
    native = detect("auto")
    return native if native.precision == precision else Runtime(native.device, "float32")


def runtime_for(precisions: tuple[str, ...], available: Callable[[], Runtime]) -> Runtime:
    """Narrow the hardware's runtime to the fast precisions that an extractor has. One with none never imports torch."""
    if not precisions:
        return Runtime("cpu", "float32")
    runtime = available()
    return runtime if runtime.precision in precisions else Runtime(runtime.device, "float32")


def onnx_session(model: str | bytes, options: Any = None) -> Any:
    """A model in ONNX Runtime, kept to the calling thread as in `one_thread`."""
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = options or onnxruntime.SessionOptions()
    options.inter_op_num_threads = options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


@contextmanager
def one_thread() -> Iterator[None]:
    """Keep torch, if it is in use, to the calling thread.

    Clips run side by side instead, which is faster, and rounds alike on any number of cores.
    """
    torch = sys.modules.get("torch")
    with _pinning:
        _callers.append(torch.get_num_threads() if torch else 1)
        if torch and _callers[-1] != 1:  # setting it also empties oneDNN's cache of kernels
            torch.set_num_threads(1)
    try:
        yield
    finally:
        with _pinning:
            threads = _callers.pop()
            if torch and not _callers and threads != 1:
                torch.set_num_threads(threads)
