"""`features/MODALITY/NAME.h5`: `ids`, `offsets` and `embeddings`, readable with h5py alone."""

import json
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from emofuse.errors import UserError
from emofuse.files import replacing

FORMAT_VERSION = 1
BLOCK_BYTES = 1 << 25


def write(path: Path, ids: list[str], lengths: list[int], clips: Iterable[np.ndarray], made_by: dict[str, Any]) -> None:
    """Stream the clips that have rows into contiguous datasets. No timestamps, so equal inputs give equal bytes."""
    offsets = np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64)
    # Through a Python file, a full disk is a plain OSError; HDF5's own driver can crash on closing.
    with replacing(path) as aside, aside.open("w+b") as handle, h5py.File(handle, "w") as file:
        file.attrs["format_version"] = FORMAT_VERSION
        file.attrs["made_by"] = json.dumps(made_by, sort_keys=True)
        file.create_dataset("ids", data=ids, dtype=h5py.string_dtype(), track_times=False)
        file.create_dataset("offsets", data=offsets, track_times=False)
        embeddings, first = None, 0
        for block in _blocks(clips):
            if embeddings is None:
                embeddings = file.create_dataset(
                    "embeddings", (offsets[-1], block.shape[1]), block.dtype, track_times=False
                )
            embeddings[first : first + len(block)] = block
            first += len(block)
        if embeddings is None:
            file.create_dataset("embeddings", (0, 0), np.float16, track_times=False)
        if first != offsets[-1]:
            raise UserError(f"The store changed while {path.name} was written. Run `dvc repro` again.")


def _blocks(clips: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    block, size = [], 0
    for clip in clips:
        block.append(clip)
        size += clip.nbytes
        if size >= BLOCK_BYTES:
            yield np.concatenate(block)
            block, size = [], 0
    if block:
        yield np.concatenate(block)


class Features:
    """One extractor's cached features. Embeddings are read from the file only when asked for."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            with h5py.File(path, locking=False) as file:
                if file.attrs["format_version"] > FORMAT_VERSION:
                    raise UserError(f"{path} was written by a newer emofuse. Upgrade to read it.")
                self.made_by: dict[str, Any] = json.loads(file.attrs["made_by"])
                self.offsets: np.ndarray = file["offsets"][:]
                self.width: int = file["embeddings"].shape[1]
                self.half: bool = file["embeddings"].dtype == np.float16
        except OSError, KeyError:
            raise UserError(f"{path} is missing or damaged. Run `dvc repro`, or `dvc pull` to fetch it.") from None
        self.lengths = np.diff(self.offsets)

    @cached_property
    def ids(self) -> list[str]:
        with h5py.File(self.path, locking=False) as file:
            return list(file["ids"].asstr()[:])

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {id: position for position, id in enumerate(self.ids)}

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, id: str) -> np.ndarray:
        """A clip's (rows, width) in float32, with no rows if it lacks the modality."""
        return self.read([self._positions[id]])[0].astype(np.float32)

    def read(self, positions: Iterable[int]) -> list[np.ndarray]:
        with h5py.File(self.path, locking=False) as file:
            embeddings = file["embeddings"]
            return [embeddings[self.offsets[position] : self.offsets[position + 1]] for position in positions]

    def blocks(self) -> Iterator[tuple[slice, np.ndarray]]:
        """All clips in order, as a range of clips and their rows in float32, in bounded memory."""
        rows = max(BLOCK_BYTES // (4 * max(self.width, 1)), 1)
        with h5py.File(self.path, locking=False) as file:
            first = 0
            while first < len(self):
                last = max(int(np.searchsorted(self.offsets, self.offsets[first] + rows, "right")) - 1, first + 1)
                yield (
                    slice(first, last),
                    file["embeddings"][self.offsets[first] : self.offsets[last]].astype(np.float32),
                )
                first = last

    def means(self, dtype: type = np.float32) -> np.ndarray:
        """Each clip's mean row, as (clips, width). NaN for a clip that lacks the modality."""
        means: np.ndarray = np.full((len(self), self.width), np.nan, dtype)
        for clips, rows in self.blocks():
            for position, clip in enumerate(np.split(rows, np.cumsum(self.lengths[clips])[:-1]), clips.start):
                if len(clip):
                    means[position] = clip.mean(0)
        return means
