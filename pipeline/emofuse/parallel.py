"""Pools of threads and of processes."""

import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path
from typing import Any

MOST_MEDIA_PROCESSES = 8  # each takes up to half a gigabyte
IDLE_SECONDS = 300  # after which a worker gives its memory back
THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


# Or glibc hands each decoded frame's memory back to the system, and faulting it in again takes a tenth of the time.
KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(128 << 20)}


def cores() -> int:
    """The cores that this process may use, under affinity masks and container quotas."""
    from joblib import cpu_count

    return int(cpu_count())


def media_processes(worthwhile: int) -> int:
    """How many to start for work on media that would repay so many."""
    return min(worthwhile, cores(), MOST_MEDIA_PROCESSES)


def in_threads[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item], threads: int = 0
) -> Iterator[Result]:
    """Map in order. The work should release the GIL."""
    threads = threads or cores()
    with ThreadPoolExecutor(threads) as pool:
        yield from _in_order(pool, work, items, 4 * threads, lambda: pool.shutdown(cancel_futures=True))


def in_processes[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item], processes: int
) -> Iterator[Result]:
    """Map in order, in workers of one thread each. The next call with as many `processes` reuses them."""
    pool = _process_pool(processes)

    def abandon() -> None:
        _process_pool.cache_clear()
        # Or the exit would wait for their tasks. loky's own `kill_workers` raises in its thread if tasks are queued.
        for worker in list(pool._processes.values()):
            worker.terminate()

    return _in_order(pool, work, items, 4 * processes, abandon)


@lru_cache(1)
def _process_pool(processes: int) -> Any:
    from joblib.externals.loky import ProcessPoolExecutor

    environment = dict.fromkeys(THREAD_LIMITS, "1") | KEEP_MEMORY | {"EMOFUSE_CODE": str(Path(__file__).parents[1])}
    return ProcessPoolExecutor(
        processes, timeout=IDLE_SECONDS, initializer=_start_worker, initargs=(os.getpid(),), env=environment
    )


def _start_worker(parent: int) -> None:
    from joblib.externals.loky import process_executor

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()
    # loky takes growth of 300 MB, as from importing torch, for a leak and restarts the worker. It has no option for it.
    process_executor._MAX_MEMORY_LEAK_SIZE = sys.maxsize


def _exit_with(parent: int) -> None:
    """A killed parent can't stop its workers, but they are then given another parent."""
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


def _in_order[Item, Result](
    pool: Executor, work: Callable[[Item], Result], items: Iterable[Item], ahead: int, abandon: Callable[[], None]
) -> Iterator[Result]:
    """Holds only a few results at a time. `abandon` is called if a task fails or the caller stops early."""
    pending: deque[Future[Result]] = deque()

    def oldest() -> Result:
        result = pending[0].result()
        pending.popleft()
        return result

    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > ahead:
                yield oldest()
        while pending:
            yield oldest()
    finally:
        if pending:
            abandon()
