"""Messages and progress bars for long work."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


def say(message: str) -> None:
    print(message, flush=True)


def warn(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def bar(total: int, name: str, unit: str = "clip") -> Any:
    """A progress bar that appears after two seconds, and writes rarely where the output is a log."""
    from tqdm import tqdm

    interval = 0.2 if sys.stderr.isatty() else 20
    return tqdm(total=total, desc=name, unit=unit, delay=2, mininterval=interval, maxinterval=60, leave=False)


@contextmanager
def starting_up() -> Iterator[None]:
    """Pause the garbage collector, which takes a third of the time to import a library or load a vocabulary."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()
