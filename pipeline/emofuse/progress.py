"""Messages, progress bars and pools for long work."""

import gc
import signal
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
IDLE_SECONDS = 30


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


def cores() -> int:
    """The cores that this process may use, under affinity masks and container quotas."""
    from joblib import cpu_count

    return int(cpu_count())


def in_threads(work: Callable[[Item], Result], items: Iterable[Item], threads: int = 0) -> Iterator[Result]:
    """Map in order. The work should release the GIL."""
    threads = threads or cores()
    return _in_order(ThreadPoolExecutor(threads), work, items, 4 * threads)


def in_processes(work: Callable[[Item], Result], items: Iterable[Item], processes: int) -> Iterator[Result]:
    """Map in order. The workers leave Ctrl-C to their parent, and end by themselves if it is killed."""
    from joblib.externals.loky import ProcessPoolExecutor

    deaf = (signal.SIGINT, signal.SIG_IGN)
    pool = ProcessPoolExecutor(processes, timeout=IDLE_SECONDS, initializer=signal.signal, initargs=deaf)
    return _in_order(pool, work, items, 4 * processes)


def _in_order(pool: Executor, work: Callable[[Item], Result], items: Iterable[Item], ahead: int) -> Iterator[Result]:
    """Holds only a few results at a time."""
    pending: deque[Future[Result]] = deque()
    with pool:
        try:
            for item in items:
                pending.append(pool.submit(work, item))
                if len(pending) > ahead:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            for future in pending:
                future.cancel()
