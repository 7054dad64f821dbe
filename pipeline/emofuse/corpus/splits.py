"""Giving every clip its role in every fold.

A given split is one fold. Otherwise there are `splits.folds` folds that keep groups whole, and a
last one, with no test rows, that trains the model for new clips.
"""

import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable

from emofuse import limits
from emofuse.corpus.clips import Clip, Row
from emofuse.errors import UserError
from emofuse.settings.corpus import SplitSettings

TRAIN, DEV, TEST, UNUSED = "t", "d", "s", "-"
HELD = "h"  # taken from the training rows to serve as dev rows, where the corpus gives none
Tie = Callable[[Clip], Hashable]


def assign(clips: list[Clip], content: dict[str, Hashable], settings: SplitSettings) -> list[Row]:
    """`content` is equal for clips that are copies of one another."""
    labelled = [clip for clip in clips if clip.label]
    _check_classes([clip for clip in labelled if clip.split in ("", "train")])
    parts = max(round(1 / settings.dev_share), 2)
    if any(clip.split for clip in labelled):
        by_split = {split: [clip for clip in labelled if clip.split == split] for split in ("train", "dev", "test")}
        if not by_split["test"]:
            raise UserError(
                "No labelled clip is in the test split. Mark some as test, or set "
                "corpus.columns.split to null to cross-validate."
            )
        groups = {id: group for side in by_split.values() for id, group in _loosest_groups(side, content).items()}
        roles = {clip.id: {"train": TRAIN, "dev": DEV, "test": TEST}[clip.split] for clip in labelled}
        if not by_split["dev"]:
            roles |= dict.fromkeys(_hold_out(by_split["train"], groups, parts, 0), HELD)
        folds = [roles]
    else:
        groups = _strict_groups(labelled, content)
        count = min(settings.folds, len(set(groups.values())))
        place = _deal(labelled, groups, count)
        folds = []
        for fold in range(count + 1):
            held = _hold_out([clip for clip in labelled if place[clip.id] != fold], groups, parts, fold)
            folds.append({c.id: TEST if place[c.id] == fold else HELD if c.id in held else TRAIN for c in labelled})
    return [
        Row(
            c.id,
            c.label,
            c.speaker,
            c.dialogue,
            c.turn,
            c.split,
            groups.get(c.id, ""),
            "".join(f.get(c.id, UNUSED) for f in folds),
        )
        for c in clips
    ]


def _check_classes(training: list[Clip]) -> None:
    classes = sorted({clip.label for clip in training})
    if len(classes) < 2 or len(training) < 3:
        found = f"{len(training)} labelled training clips, in {len(classes)} classes"
        raise UserError(
            f"The corpus has {found}. It needs at least three, in two classes: check its labels and splits."
        )
    if len(classes) > limits.CLASSES:
        raise UserError(
            f"The labels form {len(classes):,} classes, above the limit of {limits.CLASSES}. "
            "Check that the label column holds emotions, or merge them with corpus.labels."
        )


def _connect(clips: list[Clip], ties: Iterable[Tie]) -> dict[str, str]:
    """Join clips that share any tie's value, and name each group after its first clip."""
    parent = {clip.id: clip.id for clip in clips}

    def root(id: str) -> str:
        while parent[id] != id:
            parent[id] = parent[parent[id]]
            id = parent[id]
        return id

    for tie in ties:
        first: dict[Hashable, str] = {}
        for clip in clips:
            if value := tie(clip):
                low, high = sorted((root(clip.id), root(first.setdefault(value, clip.id))))
                parent[high] = low
    return {id: root(id) for id in parent}


def _speaker(clip: Clip) -> str:
    return clip.speaker


def _dialogue(clip: Clip) -> str:
    return clip.dialogue


def _recording(clip: Clip) -> str:
    return "" if clip.speaker or clip.dialogue else clip.video or clip.audio


def _loosest_groups(clips: list[Clip], content: dict[str, Hashable]) -> dict[str, str]:
    """Inside a given split, use the widest ties that still leave groups to resample: in MELD, dialogues."""
    choices: list[list[Tie]] = [[_speaker, _dialogue, _recording], [_dialogue], []]
    for ties in choices:
        groups = _connect(clips, [*ties, lambda clip: content.get(clip.id)])
        if max(Counter(groups.values()).values(), default=0) <= 0.6 * len(clips):
            break
    return groups


def _strict_groups(clips: list[Clip], content: dict[str, Hashable]) -> dict[str, str]:
    recordings = {_recording(clip) for clip in clips}
    ties: list[Tie] = [_speaker, _dialogue, lambda clip: content.get(clip.id)]
    groups = _connect(clips, [*ties, _recording] if len(recordings) > 2 else ties)
    if len(clips) - max(Counter(groups.values()).values()) < max(0.1 * len(clips), 2):
        raise UserError(
            "Nearly all clips are tied together by one speaker, by shared dialogues or by being copies, so no fold can "
            "keep them apart. Add speakers or a split column, or set corpus.columns.speaker (or .dialogue) to null "
            "to accept scores on speakers that the model has seen."
        )
    return groups


def _deal(clips: list[Clip], groups: dict[str, str], parts: int) -> dict[str, int]:
    """Deal whole groups into parts: largest first, each to the part that has least of its classes."""
    members: dict[str, Counter[str]] = defaultdict(Counter)
    for clip in clips:
        members[groups[clip.id]][clip.label] += 1
    totals = Counter(clip.label for clip in clips)
    held: list[Counter[str]] = [Counter() for _ in range(parts)]
    sizes = [0] * parts
    place = {}
    for group in sorted(members, key=lambda name: (-members[name].total(), zlib.crc32(name.encode()), name)):
        labels = members[group].items()
        costs = [
            (sum(part[c] * n / totals[c] for c, n in labels), size) for part, size in zip(held, sizes, strict=True)
        ]
        place[group] = chosen = costs.index(min(costs))
        held[chosen].update(members[group])
        sizes[chosen] += members[group].total()
    return {clip.id: place[groups[clip.id]] for clip in clips}


def _hold_out(clips: list[Clip], groups: dict[str, str], parts: int, turn: int) -> set[str]:
    if len({groups[clip.id] for clip in clips}) < 3:
        groups = {clip.id: clip.id for clip in clips}
    parts = min(parts, len({groups[clip.id] for clip in clips}))
    return {id for id, part in _deal(clips, groups, parts).items() if part == turn % parts}
