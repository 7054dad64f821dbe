"""What a model is fitted to and predicts from."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from emofuse.tasks import Task


class FeatureSource(Protocol):
    """One extractor's sequences, a (steps, width) array for each clip, as a feature file gives them."""

    lengths: np.ndarray
    width: int
    half: bool  # the values are stored in float16

    def read(self, positions: Iterable[int]) -> list[np.ndarray]: ...

    def blocks(self) -> Iterator[tuple[slice, np.ndarray]]: ...


class ArrayFeatures:
    """A `FeatureSource` in memory."""

    def __init__(self, clips: list[np.ndarray], width: int) -> None:
        self.clips, self.width = [clip.reshape(-1, width) for clip in clips], width
        self.lengths = np.array([len(clip) for clip in self.clips], int)
        self.half = any(clip.dtype == np.float16 for clip in clips)

    def read(self, positions: Iterable[int]) -> list[np.ndarray]:
        return [self.clips[position] for position in positions]

    def blocks(self) -> Iterator[tuple[slice, np.ndarray]]:
        for position, clip in enumerate(self.clips):
            yield slice(position, position + 1), clip.astype(np.float32)


class Speaker(NamedTuple):
    """Positions of one person's clips. Each is adapted from itself, `others` of the rest, and all `references`."""

    clips: np.ndarray
    others: int | None = None  # None is all
    references: np.ndarray = np.zeros(0, int)


def by_speaker(names: Sequence[str], positions: Iterable[int], others: int | None) -> list[Speaker]:
    """A clip whose speaker has no name is left out."""
    clips = defaultdict(list)
    for position in positions:
        clips[names[position]].append(position)
    return [Speaker(np.array(own), others) for name, own in clips.items() if name]


@dataclass(frozen=True)
class Fold:
    """Positions of clips. `pool` is `train` with those `dev` clips that were only held out from the training split.

    `targets` is in the units of `task`, and NaN outside train and dev,
    so nothing that is given a fold can see a test label.
    """

    number: int
    train: np.ndarray
    dev: np.ndarray
    pool: np.ndarray
    predict: np.ndarray
    targets: np.ndarray
    groups: np.ndarray
    task: Task
    speaker_names: Sequence[str] = ()

    def speakers(self, clips: np.ndarray, others: int | None) -> list[Speaker]:
        return by_speaker(self.speaker_names, clips.tolist() if self.speaker_names else [], others)

    def dev_splits(self, count: int) -> list[tuple[np.ndarray, np.ndarray]]:
        """Training and dev clips for `count` networks. Unless dev is the corpus's own, each holds out other groups."""
        groups, sizes = np.unique(self.groups[self.train], return_counts=True)
        if len(self.pool) == len(self.train) or len(groups) < 2:
            return [(self.train, self.dev)] * count
        order = np.random.default_rng(self.number).permutation(len(groups))
        middles = (np.cumsum(sizes[order]) - sizes[order] / 2) / len(self.train)
        parts = (middles * max(round(len(self.train) / len(self.dev)), 2)).astype(int)
        others = [self.train[np.isin(self.groups[self.train], groups[order][parts == p])] for p in np.unique(parts)]
        devs = [self.dev, *others]
        return [(np.setdiff1d(self.pool, dev), dev) for dev in (devs[seed % len(devs)] for seed in range(count))]


@dataclass(frozen=True)
class Dialogues:
    """The positions of each dialogue's clips in order of turn, and each clip's speaker."""

    turns: list[list[int]]
    speakers: list[str]
