"""Measuring and pruning the store. A running stage treats a pruned entry as a miss."""

import contextlib
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from emofuse.cache.store import Store

DAY = 86_400
GRACE = DAY  # folders and half-written files that were touched this recently may be in use


def _entries(store: Store) -> Iterator[tuple[str, Path, int, float]]:
    """The group, path, size and last use of everything in the store. Some may vanish meanwhile."""
    for pattern, depth in (("entries/*/*/*", 1), ("folders/*/*", 0)):
        for path in store.root.glob(pattern):
            with contextlib.suppress(FileNotFoundError):
                stats = [part.stat() for part in (path, *path.rglob("*"))]
                yield path.parents[depth].name, path, sum(s.st_size for s in stats), max(s.st_mtime for s in stats)


def usage(store: Store) -> dict[str, tuple[int, int]]:
    """Entries and bytes by group."""
    totals: dict[str, tuple[int, int]] = {}
    for group, _, size, _ in _entries(store):
        count, total = totals.get(group, (0, 0))
        totals[group] = count + 1, total + size
    return dict(sorted(totals.items()))


def prune(store: Store, groups: list[str], days: float) -> int:
    freed, now = 0, time.time()
    for group, path, size, used in _entries(store):
        least = days * DAY if path.suffix == ".npz" else max(days * DAY, GRACE)
        if (not groups or group in groups) and now - used >= least:
            shutil.rmtree(path, ignore_errors=True) if path.is_dir() else path.unlink(missing_ok=True)
            freed += size
    return freed
