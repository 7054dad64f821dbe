"""The records that describe a corpus."""

import unicodedata
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple

SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("dev", "development", "val", "valid", "validation"), "dev"),
    **dict.fromkeys(("test", "testing"), "test"),
}
UNKNOWN = frozenset(("unknown", "unk", "n/a", "na", "nan", "none", "null", "?", "-"))  # as a speaker's name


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
    fold: str = ""
    seconds: float | None = None  # as the corpus's own table states it, to be checked against the file
    extra: dict[str, str] = field(default_factory=dict)  # what else is known of it, such as gender, for subgroups
    corpus: str = ""  # its corpus's name, where there are several
    origin: str = field(default="", compare=False)  # the table and row that list it, for messages


class Content(NamedTuple):
    """What a clip holds, whichever modalities are in use. `video` and `audio` are its files' digests.

    The paths are as a `Source` has them, and empty for a file that was not found.
    """

    text: str
    video: str
    audio: str
    start: float | None
    end: float | None
    seconds: float | None
    video_path: str = ""
    audio_path: str = ""

    @property
    def digests(self) -> list[str]:
        return sorted({self.video, self.audio} - {""})


class Source(NamedTuple):
    """What one modality of one clip is made from: a text, or a span of a media file with this digest."""

    id: str
    text: str = ""
    path: str = ""
    digest: str = ""
    start: float | None = None
    end: float | None = None


class Row(NamedTuple):
    """What training knows of a clip. The `split` stage fills in `group` and `roles`, which has a letter per fold.

    Clips of one `group` are related, and count as one piece of evidence. In a cross-validation, `fold` is the name of
    the fold that tests the clip.
    """

    id: str
    label: str
    speaker: str
    dialogue: str
    turn: float
    split: str
    group: str
    roles: str
    fold: str = ""
    corpus: str = ""

    @classmethod
    def of(cls, clip: Clip | Row, group: str, roles: str, fold: str) -> Row:
        return cls(
            clip.id, clip.label, clip.speaker, clip.dialogue, clip.turn, clip.split, group, roles, fold, clip.corpus
        )

    @property
    def named_speaker(self) -> str:
        return "" if self.speaker in UNKNOWN else self.speaker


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


def splits_named(names: Collection[str]) -> dict[str, str]:
    """The split of each of these folders' names that has one. `evaluation` is the test split, unless there is one."""
    has_test = any(SPLITS.get(canonical(name)) == "test" for name in names)
    known = SPLITS | dict.fromkeys(("eval", "evaluation"), "dev" if has_test else "test")
    return {name: known[canonical(name)] for name in names if canonical(name) in known}
