"""Prepared clips, through the store: a miss decodes the media again."""

import hashlib
from dataclasses import dataclass, is_dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from emofuse.cache.store import Store
from emofuse.corpus.clips import Source
from emofuse.corpus.digests import current_digest
from emofuse.errors import UserError
from emofuse.files import fingerprint
from emofuse.prepare.preparation import Preparation
from emofuse.prepare.prepared import Prepared


class Ready(NamedTuple):
    """A row of `features/prepared/KIND.json`. `key` is the input's digest; a clip that lacks it has none."""

    id: str
    key: str = ""
    length: int = 0


def _digest(value: Any) -> str:
    """Hash frames, a waveform or a transcript by value."""
    if isinstance(value, np.ndarray):
        return fingerprint(value.shape, value.dtype.str, hashlib.sha256(value.tobytes()).hexdigest())
    return fingerprint(*map(_digest, vars(value).values())) if is_dataclass(value) else fingerprint(value)


@dataclass(frozen=True)
class Inputs:
    preparation: Preparation
    store: Store
    corpus: Path

    def fetch(self, source: Source, notes_only: bool = False) -> tuple[Prepared, bool]:
        """A prepared clip, and whether it had to be computed."""
        if not source.path:  # cleaning a text is quicker than reading a file
            return self._prepare(source), True
        kind, key = self.preparation.kind, self.preparation.key(source)
        entry = self.store.get(kind, key, notes_only)
        if entry and "content" in entry[1]:
            return Prepared(*entry), False
        prepared = self._prepare(source)
        if not prepared.notes.get("failed"):  # a failure may be the disk's or the network's, so it is not kept
            if current_digest(self.corpus / source.path) != source.digest:
                raise UserError(f"{self.corpus / source.path} changed during the run. Run `dvc repro` again.")
            self.store.put(kind, key, prepared.arrays, prepared.notes)
        return prepared, True

    def _prepare(self, source: Source) -> Prepared:
        """Features are keyed on `content`, so preparation that is done again and gives the same extracts nothing."""
        prepared = self.preparation.prepare(source, self.corpus)
        prepared.notes["content"] = _digest(self.preparation.unpack(prepared)) if prepared.arrays else ""
        return prepared

    def load(self, source: Source) -> Any:
        """What an extractor reads, for a clip that was prepared before."""
        prepared, _ = self.fetch(source)
        if not prepared.arrays:
            raise UserError(
                f"Clip '{source.id}' can no longer be read ({prepared.notes['problems'][0]}). Run `dvc repro` again."
            )
        return self.preparation.unpack(prepared)
