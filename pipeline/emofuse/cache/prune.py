"""Measuring and pruning the store. A running stage treats a pruned entry as a miss."""

import contextlib
import re
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from emofuse.cache.store import Store

DAY = 86_400
GRACE = DAY  # folders and half-written files that were touched this recently may be in use
# The store may share its folder with the user's files, so only paths of exactly these forms are its own.
# Earlier versions wrote .npz entries.
ENTRY = re.compile(
    r"entries/(?P<group>[^/]+)/(?P<start>[0-9a-f]{2})/((?P=start)[0-9a-f]{30}\.(entry|npz)|\.[0-9a-f]{32}\.tmp)"
)
FOLDER = re.compile(r"folders/(?P<group>[^/]+)/[0-9a-f]{32}")


def _entries(store: Store) -> Iterator[tuple[str, Path, int, float]]:
    """The group, path, size and last use of everything in the store. Some may vanish meanwhile."""
    for pattern, form, is_kind in (("entries/*/*/*", ENTRY, Path.is_file), ("folders/*/*", FOLDER, Path.is_dir)):
        for path in store.root.glob(pattern):
            if not (match := form.fullmatch(path.relative_to(store.root).as_posix())) or not is_kind(path):
                continue
            with contextlib.suppress(FileNotFoundError):
                stats = [part.stat() for part in (path, *path.rglob("*"))]
                yield match["group"], path, sum(s.st_size for s in stats), max(s.st_mtime for s in stats)


def usage(store: Store) -> dict[str, tuple[int, int]]:
    """Entries and bytes by group."""
    totals: dict[str, tuple[int, int]] = {}
    for group, _, size, _ in _entries(store):
        count, total = totals.get(group, (0, 0))
        totals[group] = count + 1, total + size
    return dict(sorted(totals.items()))


def remove_unused(store: Store, groups: list[str], days: float) -> int:
    freed, now = 0, time.time()
    for group, path, size, used in _entries(store):
        least = days * DAY if path.suffix in (".entry", ".npz") else max(days * DAY, GRACE)
        if (not groups or group in groups) and now - used >= least:
            shutil.rmtree(path, ignore_errors=True) if path.is_dir() else path.unlink(missing_ok=True)
            freed += size
    return freed
