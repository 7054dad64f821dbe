"""The extractor interface."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from emofuse.extractors.spec import Spec
from emofuse.hardware import Runtime, one_thread
from emofuse.progress import starting_up
from emofuse.settings.extraction import TuningSettings


@dataclass(frozen=True)
class Parts:
    """What an extractor is built from: its pretrained weights, and the folder that its `fit` filled."""

    spec: Spec
    runtime: Runtime
    weights: Path = Path()
    fitted: Path = Path()


@dataclass(frozen=True)
class Examples:
    """One fold's rows, as inputs with their labels. Test rows are never among them."""

    train: list[tuple[Any, str]]
    dev: list[tuple[Any, str]]
    tuning: TuningSettings


class Extractor(ABC):
    """Reads frames (an array), a `Waveform` or a `Transcript`, and gives an array of (rows, width) for each clip.

    Only inputs of one `shape` share a batch, so no clip's padding depends on its batch mates.
    `encode` is called from several threads at once.
    """

    def __init__(self, parts: Parts) -> None:
        self.spec = parts.spec
        self.runtime = parts.runtime

    @classmethod
    def fit(cls, parts: Parts, examples: Examples) -> None:
        """Learn from the corpus and write the result into `parts.fitted`. Only called if the spec says `fitted`."""
        raise NotImplementedError

    def warm_up(self) -> None:  # noqa: B027
        """Called once, after construction and before any clip."""

    def shape(self, clip: Any) -> Hashable:
        return None

    def batch_size(self, shape: Any) -> int:
        return 1

    def problem(self, clip: Any) -> str | None:
        """What the user should know of how this clip is read."""
        return None

    @abstractmethod
    def encode(self, batch: list[Any]) -> list[np.ndarray]: ...

    def run(self, clips: list[Any]) -> Iterator[tuple[int, np.ndarray]]:
        """Yield each clip's position and its features as they are stored, batch by batch."""
        groups = defaultdict(list)
        for position, clip in enumerate(clips):
            groups[self.shape(clip)].append(position)
        for shape, waiting in groups.items():
            size = self.batch_size(shape)
            while waiting:
                try:
                    with one_thread():
                        features = self.encode([clips[position] for position in waiting[:size]])
                except RuntimeError as error:
                    if "out of memory" not in str(error) or min(size, len(waiting)) == 1:
                        raise
                    size = min(size, len(waiting)) // 2
                    continue
                yield from zip(waiting[:size], features, strict=True)
                waiting = waiting[size:]


def implementation(spec: Spec) -> type[Extractor]:
    found: type[Extractor] = getattr(import_module(f"emofuse.{spec.module}"), spec.code.partition(":")[2])
    return found


def build(parts: Parts) -> Extractor:
    with starting_up():
        kind = implementation(parts.spec)
        with one_thread():
            extractor = kind(parts)
            extractor.warm_up()
    return extractor
