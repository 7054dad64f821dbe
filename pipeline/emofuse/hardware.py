"""Which device and precision a model runs in."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from emofuse.errors import UserError
from emofuse.settings.extraction import Precision

_pinning = threading.Lock()
_callers: list[int] = []  # the first holds the setting that the last to leave puts back


@dataclass(frozen=True)
class Runtime:
    device: str
    precision: str


def device() -> str:
    import torch

    return "cuda" if torch.cuda.is_available() else "cpu"


def detect(wanted: Precision) -> Runtime:
    """CUDA when present. `auto` is the fastest precision that the hardware computes natively."""
    import torch

    if device() == "cuda":
        if wanted == "int8":
            raise UserError("precision: int8 runs on the processor only. Choose auto, or set CUDA_VISIBLE_DEVICES=''.")
        native = "bfloat16" if torch.cuda.is_bf16_supported(including_emulation=False) else "float16"
        return Runtime("cuda", native if wanted == "auto" else wanted)
    if wanted != "auto":
        return Runtime("cpu", wanted)
    in_use = torch.backends.cpu.get_cpu_capability()  # honours ATEN_CPU_CAPABILITY
    if in_use == "AVX512" and torch.cpu.get_capabilities().get("avx512_bf16"):
        return Runtime("cpu", "bfloat16")
    return Runtime("cpu", "int8" if in_use in ("AVX2", "AVX512") else "float32")


def runtime_for(precisions: tuple[str, ...], available: Callable[[], Runtime]) -> Runtime:
    """Narrow the hardware's runtime to the fast precisions that an extractor has. One with none never imports torch."""
    if not precisions:
        return Runtime("cpu", "float32")
    runtime = available()
    return runtime if runtime.precision in precisions else Runtime(runtime.device, "float32")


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
