"""What goes into a model, and what comes out."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Utterance:
    """A video or audio file, or a span of one in seconds, and its transcript. Either may be left out."""

    file: str | Path | None = None
    text: str = ""
    start: float | None = None
    end: float | None = None
    speaker: str = ""


@dataclass(frozen=True)
class Prediction:
    """`modalities` has each present modality's own answer. `label` is None if the model could read nothing."""

    label: str | None
    probabilities: dict[str, float] = field(default_factory=dict)
    modalities: dict[str, str] = field(default_factory=dict)
    transcript: str = ""
    machine_transcript: bool = False
    problems: list[str] = field(default_factory=list)
