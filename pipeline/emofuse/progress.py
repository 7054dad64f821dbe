"""Messages, progress bars and threads for long work."""

import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def say(message: str) -> None:
    print(message, flush=True)


def warn(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def bar(total: int, name: str, unit: str = "clip") -> Any:
    """A progress bar that appears after two seconds, and writes rarely where the output is a log."""
    from tqdm import tqdm

    interval = 0.2 if sys.stderr.isatty() else 20
    return tqdm(total=total, desc=name, unit=unit, delay=2, mininterval=interval, maxinterval=60, leave=False)


def cores() -> int:
    """The cores that this process may use, under affinity masks and container quotas."""
    from joblib import cpu_count

    return int(cpu_count())


def in_threads(work: Callable[[Item], Result], items: Iterable[Item], threads: int = 0) -> Iterator[Result]:
    """Map in order, holding only a few results at a time. The work should release the GIL."""
    threads = threads or cores()
    pool = ThreadPoolExecutor(threads)
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 4 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
