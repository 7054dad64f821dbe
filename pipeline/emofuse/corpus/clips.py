"""The records that describe a corpus."""

import unicodedata
from dataclasses import dataclass
from typing import NamedTuple

SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("dev", "development", "val", "valid", "validation"), "dev"),
    **dict.fromkeys(("test", "testing"), "test"),
}


@dataclass(slots=True)
class Clip:
    """One utterance. Paths are relative to the corpus, and an empty string is an absent value."""

    id: str
    label: str = ""
    video: str = ""
    audio: str = ""
    text: str = ""
    speaker: str = ""
    dialogue: str = ""
    turn: float = 0
    split: str = ""
    start: float | None = None
    end: float | None = None


class Source(NamedTuple):
    """What one modality of one clip is made from: a text, or a span of a media file with this digest."""

    id: str
    text: str = ""
    path: str = ""
    digest: str = ""
    start: float | None = None
    end: float | None = None


class Row(NamedTuple):
    """What training knows of a clip. Clips of one `group` are never parted; `roles` has a letter per fold."""

    id: str
    label: str
    speaker: str
    dialogue: str
    turn: float
    split: str
    group: str
    roles: str


class Problem(NamedTuple):
    id: str
    modality: str
    problem: str


def canonical(name: str) -> str:
    """The one spelling of a label, speaker, split or column: `Joy`, `joy.` and `JOY ` are the same."""
    if not name.isascii():
        name = unicodedata.normalize("NFKC", name).replace("\u200b", "").replace("\ufeff", "")
    plain = " ".join(name.casefold().split())
    return plain.rstrip(". ") or plain
