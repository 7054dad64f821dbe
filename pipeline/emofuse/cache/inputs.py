"""Prepared clips, through the store: a miss decodes the media again."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from emofuse.cache.store import Store
from emofuse.corpus.clips import Source
from emofuse.corpus.digests import current_digest
from emofuse.errors import UserError
from emofuse.prepare.preparation import Preparation
from emofuse.prepare.prepared import Prepared


class Ready(NamedTuple):
    """A row of `features/prepared/KIND.json`. A clip that lacks the modality has no key."""

    id: str
    key: str = ""
    length: int = 0


@dataclass(frozen=True)
class Inputs:
    preparation: Preparation
    store: Store
    corpus: Path

    def fetch(self, source: Source, notes_only: bool = False) -> tuple[Prepared, bool]:
        """A prepared clip, and whether it had to be computed."""
        if not source.path:  # cleaning a text is quicker than reading a file
            return self.preparation.prepare(source, self.corpus), True
        kind, key = self.preparation.kind, self.preparation.key(source)
        if entry := self.store.get(kind, key, notes_only):
            return Prepared(*entry), False
        prepared = self.preparation.prepare(source, self.corpus)
        if not prepared.notes.get("failed"):  # a failure may be the disk's or the network's, so it is not kept
            if current_digest(self.corpus / source.path) != source.digest:
                raise UserError(f"{self.corpus / source.path} changed during the run. Run `dvc repro` again.")
            self.store.put(kind, key, prepared.arrays, prepared.notes)
        return prepared, True

    def load(self, source: Source) -> Any:
        """What an extractor reads, for a clip that was prepared before."""
        prepared, _ = self.fetch(source)
        if not prepared.arrays:
            raise UserError(
                f"Clip '{source.id}' can no longer be read ({prepared.notes['problems'][0]}). Run `dvc repro` again."
            )
        return self.preparation.unpack(prepared)
