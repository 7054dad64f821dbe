"""The extractor interface."""

import sys
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from emofuse.errors import UserError
from emofuse.extractors.spec import Spec
from emofuse.hardware import Runtime, one_thread
from emofuse.settings.extraction import TuningSettings


@dataclass(frozen=True)
class Parts:
    """What an extractor is built from: its pretrained weights, and the folder that its `fit` filled."""

    spec: Spec
    runtime: Runtime
    weights: Path = Path()
    fitted: Path = Path()
    revision: str = ""  # of the weights


@dataclass(frozen=True)
class Examples:
    """One fold's clips, as inputs with their labels. Test clips are never among them."""

    train: list[tuple[Any, str]]
    dev: list[tuple[Any, str]]
    tuning: TuningSettings
    task: str = "classification"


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

    def windows(self, clip: Any) -> list[Any]:
        """The pieces of a long clip that are encoded apart. Their rows are joined in order."""
        return [clip]

    def known_words(self) -> list[str]:
        """Words that the sample of a saved model must hold, where the extractor skips those that it does not know."""
        return []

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
        windows = [self.windows(clip) for clip in clips]
        owners = [position for position, pieces in enumerate(windows) for _ in pieces]
        finished: dict[int, dict[int, np.ndarray]] = defaultdict(dict)
        for number, rows in self._batched([piece for pieces in windows for piece in pieces]):
            position = owners[number]
            finished[position][number] = rows
            if len(finished[position]) == len(windows[position]):
                yield position, np.concatenate([rows for _, rows in sorted(finished.pop(position).items())])

    def _batched(self, clips: list[Any]) -> Iterator[tuple[int, np.ndarray]]:
        groups = defaultdict(list)
        for position, clip in enumerate(clips):
            groups[self.shape(clip)].append(position)
        for shape, waiting in groups.items():
            size = self.batch_size(shape)
            while waiting:
                try:
                    with one_thread():
                        features = self.encode([clips[position] for position in waiting[:size]])
                except getattr(sys.modules.get("torch"), "OutOfMemoryError", MemoryError):
                    if min(size, len(waiting)) == 1:
                        raise
                    size = min(size, len(waiting)) // 2
                    continue
                yield from zip(waiting[:size], features, strict=True)
                waiting = waiting[size:]


def implementation(spec: Spec, precision: str = "float32") -> type[Extractor]:
    module, code = (
        (spec.modules[1], spec.graph.code) if spec.graph and precision == "int8" else (spec.module, spec.code)
    )
    try:
        found: type[Extractor] = getattr(import_module(f"emofuse.{module}"), code.partition(":")[2])
    except ModuleNotFoundError as error:
        raise UserError(f"The extractor {spec.name} imports {error.name}, which is not installed.") from None
    return found


def construct(parts: Parts) -> Extractor:
    # Imported first, since `one_thread` acts only on a torch that is loaded.
    kind = implementation(parts.spec, parts.runtime.precision)
    with one_thread():
        extractor = kind(parts)
        extractor.warm_up()
    return extractor
