"""The per-clip store: one file per entry, written by rename, so it needs no locks and may be deleted at any time."""

import contextlib
import io
import json
import os
import time
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from emofuse.corpus.digests import SETTLED_NS, signatures
from emofuse.files import file_digest, fingerprint, read_json, replacing, write_json
from emofuse.weights import local

SEAL = ".sealed.json"
Arrays = dict[str, np.ndarray]
# What zipfile and numpy raise on a missing, cut or garbled file. A zip's checksums catch the rest.
UNREADABLE = (OSError, ValueError, EOFError, KeyError, RuntimeError, zipfile.BadZipFile, zlib.error)


@dataclass(frozen=True)
class Store:
    """Entries lie in `entries/GROUP`, where the group is an extractor or a kind of preparation."""

    root: Path

    def path(self, group: str, key: str) -> Path:
        return self.root.joinpath("entries", group, key[:2], f"{key}.npz")

    def folder(self, group: str, key: str) -> Path:
        """The place for a value that is several files, such as a tuned encoder."""
        return self.root / "folders" / group / key

    def put(self, group: str, key: str, arrays: Arrays, notes: Any = None) -> None:
        head = json.dumps({"notes": notes, "arrays": [f"{name}.npy" for name in arrays]})
        members: dict[str, Any] = {"notes": np.frombuffer(head.encode(), np.uint8), **arrays}
        # If the store is deleted under this write, the entry is simply a miss.
        with (
            contextlib.suppress(FileNotFoundError),
            replacing(self.path(group, key)) as aside,
            aside.open("wb") as file,
        ):
            np.savez(file, **members)

    def get(self, group: str, key: str, notes_only: bool = False) -> tuple[Arrays, Any] | None:
        """An entry's arrays and notes. One that is missing or unreadable is a miss."""
        path = self.path(group, key)
        try:
            with zipfile.ZipFile(path) as archive:
                names = ["notes.npy"] if notes_only else archive.namelist()
                arrays = {name[:-4]: np.lib.format.read_array(io.BytesIO(archive.read(name))) for name in names}
            notes = json.loads(arrays.pop("notes").tobytes())
            if notes["arrays"] != names[1:] and not notes_only:
                return None
        except UNREADABLE:
            return None
        with contextlib.suppress(OSError):
            os.utime(path)  # pruning goes by last use
        return arrays, notes["notes"]

    def seal(self, folder: Path) -> None:
        write_json(folder / SEAL, local(folder, self.digest).revision)

    def sealed(self, folder: Path) -> str | None:
        """The digest of a folder that was finished and is still whole. Any other is a miss."""
        try:
            revision = local(folder, self.digest).revision
            if read_json(folder / SEAL) != revision:
                return None
        except (OSError, ValueError):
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
