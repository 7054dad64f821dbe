"""Hashing media files, and knowing from `stat` when that can be skipped."""

import os
import stat
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from emofuse.files import file_digest

# A file changed this recently could change again without its times moving (FAT and some NFS count in seconds).
SETTLED_NS = 2_000_000_000
Signature = tuple[int, int, int, int]  # changed, modified, size, inode
MISSING: Signature = (0, 0, -1, 0)


def signatures(root: Path, paths: Iterable[str]) -> list[Signature]:
    """The change time is included because `cp -p` and rsync keep the modification time of a replaced file."""
    found = []
    prefix = f"{root}{os.sep}"
    for path in paths:
        try:
            info = os.stat(path if path[0] == "/" or path[1:2] == ":" else prefix + path)
            size = info.st_size if stat.S_ISREG(info.st_mode) else -1
            found.append((info.st_ctime_ns, info.st_mtime_ns, size, info.st_ino % (1 << 63)))
        except OSError, ValueError:
            found.append(MISSING)
    return found


def is_file(signature: Signature) -> bool:
    return signature[2] >= 0


def current_digest(path: Path) -> str:
    """A file's digest, hashed once however many clips are cut from it."""
    return _digest(path, signatures(path.parent, [path.name])[0])


@lru_cache(4096)
def _digest(path: Path, signature: Signature) -> str:
    return file_digest(path)
