"""What the frozen layers make of each passage, computed once for all epochs and folds and for the extraction."""

import os
import tempfile
import threading
import weakref
from collections.abc import Hashable
from pathlib import Path

import torch

from emofuse.extractors.text.dialogue import Passage


class FrozenStates:
    """They lie in a file without a name, so memory does not grow with the corpus and a killed run leaves nothing."""

    def __init__(self, folder: Path, width: int, dtype: torch.dtype) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.file = tempfile.TemporaryFile(prefix=".", dir=folder)  # noqa: SIM115
        weakref.finalize(self, self.file.close)
        self.width, self.dtype = width, dtype
        self.offsets: dict[Passage, int] = {}
        self.lock = threading.Lock()

    def __contains__(self, passage: Passage) -> bool:
        return passage in self.offsets

    def update(self, states: dict[Passage, torch.Tensor]) -> None:
        with self.lock:
            for passage, values in states.items():
                offset = self.file.seek(0, os.SEEK_END)
                self.file.write(values.cpu().contiguous().view(torch.uint8).numpy().data)
                self.offsets[passage] = offset

    def __getitem__(self, passage: Passage) -> torch.Tensor:
        states = torch.empty(len(passage.ids), self.width, dtype=self.dtype)
        with self.lock:
            self.file.seek(self.offsets[passage])
            self.file.readinto(states.view(torch.uint8).numpy().data)
        return states


# Those of the encoder that this process tuned last, under all that decides them.
latest: dict[Hashable, FrozenStates] = {}
