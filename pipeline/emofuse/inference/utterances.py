"""What goes into a model, and what comes out."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

MARKS = ("unfamiliar", "adapted_from")  # the last columns of a table of predictions


@dataclass(frozen=True)
class Utterance:
    """A video or audio file, or a span of one in seconds, and its transcript. Any part may be left out.

    `features` has those that were computed elsewhere, by extractor: (steps, width), or a .npy or OpenFace file.
    `audio` is a file to take the sound from, in place of `file`'s.
    """

    file: str | Path | None = None
    text: str = ""
    start: float | None = None
    end: float | None = None
    speaker: str = ""
    features: Mapping[str, ArrayLike | Path] = field(default_factory=dict, compare=False)
    audio: str | Path | None = None


@dataclass(frozen=True)
class Prediction:
    """`modalities` has each present modality's own answer. `label` is None if the model could read nothing.

    `unfamiliar` lists the modalities that are unlike those of the training clips, and are left out. If all are,
    `label` is None too, and the probabilities are the classes' shares of the training clips.
    `adapted_from` counts the other clips of its speaker that this one was adapted from.

    A regression has no `probabilities`. It has each target's predicted value in `values`, and its 90% interval.
    A multilabel `label` joins its classes with semicolons, or is `none`.
    """

    label: str | None
    probabilities: dict[str, float] = field(default_factory=dict)
    modalities: dict[str, str] = field(default_factory=dict)
    transcript: str = ""
    machine_transcript: bool = False
    problems: list[str] = field(default_factory=list)
    values: dict[str, float] = field(default_factory=dict)
    intervals: dict[str, tuple[float, float]] = field(default_factory=dict)
    unfamiliar: list[str] = field(default_factory=list)
    adapted_from: int = 0

    @property
    def unread(self) -> bool:
        """The input held nothing that the model reads."""
        return self.label is None and not self.unfamiliar

    @property
    def marks(self) -> tuple[str, int]:
        return ";".join(self.unfamiliar), self.adapted_from
