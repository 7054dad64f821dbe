"""The per-clip store: one file per entry, written by rename, so it needs no locks and may be deleted at any time."""

import contextlib
import json
import math
import os
import time
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from emofuse.corpus.digests import SETTLED_NS, signatures
from emofuse.files import file_digest, fingerprint, read_json, write_bytes, write_json
from emofuse.weights import local

SEAL = ".sealed.json"
Arrays = dict[str, np.ndarray]
SUFFIX = ".entry"


@dataclass(frozen=True)
class Store:
    """Entries lie in `entries/GROUP`, where the group is an extractor or a kind of preparation.

    An entry is a checksum of its second line, that line of JSON, and the arrays' bytes, whose checksums it holds.
    A stage reads every clip's entry, and this takes a fifth of the time of an .npz.
    """

    root: Path

    def path(self, group: str, key: str) -> Path:
        return Path(self._file(group, key))

    def _file(self, group: str, key: str) -> str:
        return f"{self.root}/entries/{group}/{key[:2]}/{key}{SUFFIX}"

    def folder(self, group: str, key: str) -> Path:
        """The place for a value that is several files, such as a tuned encoder."""
        return self.root / "folders" / group / key

    def put(self, group: str, key: str, arrays: Arrays, notes: Any = None) -> None:
        contents = [array.tobytes() for array in arrays.values()]
        listing = [
            (name, a.dtype.str, a.shape, zlib.crc32(data))
            for (name, a), data in zip(arrays.items(), contents, strict=True)
        ]
        head = json.dumps([notes, listing]).encode() + b"\n"
        with contextlib.suppress(FileNotFoundError):  # if the store is deleted under this write, the entry is a miss
            write_bytes(self.path(group, key), b"".join([b"%d\n" % zlib.crc32(head), head, *contents]))

    def get(self, group: str, key: str, notes_only: bool = False) -> tuple[Arrays, Any] | None:
        """An entry's arrays and notes. One that is missing or unreadable is a miss."""
        path, arrays = self._file(group, key), {}
        try:
            with open(path, "rb") as file:
                checksum = int(file.readline())
                notes, listing = json.loads(_checked(file.readline(), checksum))
                for name, kind, shape, checksum in () if notes_only else listing:
                    data = _checked(file.read(math.prod(shape) * np.dtype(kind).itemsize), checksum)
                    arrays[name] = np.frombuffer(data, kind).reshape(shape).copy()
        except OSError, ValueError:
            return None
        with contextlib.suppress(OSError):
            os.utime(path)  # pruning goes by last use
        return arrays, notes

    def seal(self, folder: Path) -> None:
        write_json(folder / SEAL, local(folder, self.digest).revision)

    def sealed(self, folder: Path) -> str | None:
        """The digest of a folder that was finished and is still whole. Any other is a miss."""
        try:
            revision = local(folder, self.digest).revision
            if read_json(folder / SEAL) != revision:
                return None
        except OSError, ValueError:
            return None
        with contextlib.suppress(OSError):
            os.utime(folder)
        return revision

    def digest(self, path: Path) -> str:
        """A large file's digest, hashed again only when `stat` shows a change."""
        signature = signatures(path.parent, [path.name])[0]
        key = fingerprint(str(path), signature)
        if entry := self.get("digests", key):
            return str(entry[1])
        settled = signature[0] < time.time_ns() - SETTLED_NS
        digest = file_digest(path)
        if settled:
            self.put("digests", key, {}, digest)
        return digest


def _checked(data: bytes, checksum: int) -> bytes:
    if zlib.crc32(data) != checksum:
        raise ValueError("a cut or garbled entry")
    return data
