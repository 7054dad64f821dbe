"""What test clips share with the training clips of their own fold."""

from collections.abc import Mapping, Sequence

from emofuse.corpus.clips import Problem, Row
from emofuse.corpus.groups import same
from emofuse.corpus.related import Sets, Ties, sharing, wording
from emofuse.corpus.splits import HELD, TEST, TRAIN

Crossings = dict[str, list[str]]  # ids of test clips, by what they share
REPEATS = ("media", "text")
CAVEATS = {
    "media": "repeat training media",
    "text": "repeat a training text",
    "speaker": "share a speaker with training clips",
    "dialogue": "share a dialogue with training clips",
    "recording": "share a recording with training clips",
}


def find(rows: Sequence[Row], ties: Ties, texts: Mapping[str, str]) -> Crossings:
    related = {
        "media": ties["media"],
        "text": sharing((id, wording(text)) for id, text in texts.items()),
        "speaker": sharing((row.id, row.named_speaker) for row in rows),
        # The dialogues of a given split are often numbered from 0 on each side.
        "dialogue": same([row for row in rows if not row.split], "dialogue"),
        "recording": ties["recording"],
    }
    roles = {row.id: row.roles for row in rows}
    found = {kind: _crossing(sets, roles) for kind, sets in related.items()}
    found["recording"] -= found["media"]
    return {kind: sorted(ids) for kind, ids in found.items() if ids}


def _crossing(sets: Sets, roles: Mapping[str, str]) -> set[str]:
    found = set()
    for ids in sets:
        by_fold = zip(*{roles[id] for id in ids}, strict=True)
        trained = {fold for fold, letters in enumerate(by_fold) if TRAIN in letters or HELD in letters}
        found |= {id for id in ids if roles[id].find(TEST) in trained}
    return found


def problems(crossings: Crossings) -> list[Problem]:
    return [Problem(id, kind, f"the same {kind} stands in train") for kind in REPEATS for id in crossings.get(kind, ())]


def describe(crossings: Crossings) -> str:
    parts = ", ".join(f"{len(ids):,} share their {kind}" for kind, ids in crossings.items())
    return f"Overlap between train and test: of the test clips, {parts} with a training clip of their fold."


def caveats(rows: Sequence[Row], crossings: Crossings) -> list[str]:
    """Why the score may be too high, as clauses for its own line."""
    labelled = [row for row in rows if row.label]
    unnamed = sum(not row.named_speaker for row in labelled)
    clauses = [
        f"{len(ids):,} test clips {CAVEATS[kind]}"
        if len(ids) > 1
        else f"1 test clip {CAVEATS[kind].replace(' ', 's ', 1)}"
        for kind, ids in crossings.items()
    ]
    if unnamed:
        reason = "none are named" if unnamed == len(labelled) else f"{unnamed:,} clips name none"
        clauses.insert(0, f"speakers may overlap: {reason}")
    return clauses
