"""Pools of threads and of processes."""

import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
IDLE_SECONDS = 30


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
