"""Giving every clip its role in every fold.

A given split is one fold. A cross-validation has a fold for each set of test clips, and a last one, with no test
clips, that trains the model for new clips.
"""

import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Literal

from emofuse import limits
from emofuse.corpus.clips import UNKNOWN, Row
from emofuse.corpus.groups import Clips, Groups, by_fields, widest, with_ties
from emofuse.corpus.related import Ties
from emofuse.corpus.strata import stratified
from emofuse.corpus.targets import by_target, classes_of
from emofuse.errors import UserError
from emofuse.settings.corpus import SplitSettings
from emofuse.settings.model import Task

TRAIN, DEV, TEST, UNUSED = "t", "d", "s", "-"
HELD = "h"  # taken from the training clips to serve as dev clips, where the corpus gives none
SPLIT_ROLES = {"train": TRAIN, "dev": DEV, "test": TEST}
MOST_HELD = 0.4  # the share of the training clips above which a part is too large to hold out
BLOCKS = 5  # into which a chain of related clips is cut, where `splits.folds` does not say
Scheme = Literal["given split", "given folds", "speakers", "dealt"]


def scheme(clips: Clips, settings: SplitSettings) -> Scheme:
    """Where the folds come from."""
    if all(clip.split for clip in clips if clip.label):
        return "given split"
    if settings.folds == "speakers":
        return "speakers"
    return "given folds" if any(clip.fold for clip in clips if clip.label) else "dealt"


def check(clips: Clips, settings: SplitSettings, task: Task = "classification") -> None:
    """Refuse a corpus that can't be scored, whatever its media holds."""
    labelled, chosen = [clip for clip in clips if clip.label], scheme(clips, settings)
    _check_labels([clip.label for clip in labelled if clip.split in ("", "train")], task)
    labelled = labelled if chosen == "given split" else [clip for clip in labelled if not clip.split]
    if chosen == "given split" and not any(clip.split == "test" for clip in labelled):
        raise UserError(
            "No labelled clip is in the test split. Mark some as test, or set "
            "corpus.columns.split to null to cross-validate."
        )
    if chosen == "given split" and settings.folds == "speakers":
        raise UserError(
            "splits.folds is 'speakers', but the corpus gives a split. Set corpus.columns.split to null to ignore it."
        )
    if chosen == "speakers" and (
        not all(clip.speaker for clip in labelled) or len({clip.speaker for clip in labelled}) < 2
    ):
        raise UserError("splits.folds is 'speakers', which needs two speakers or more, and one for each labelled clip.")
    if chosen == "given folds" and len(folds := {clip.fold for clip in labelled}) < 2:
        raise UserError(
            f"All clips are in fold '{folds.pop()}'. Give two folds or more, or set corpus.columns.fold to null."
        )
    if chosen == "dealt" and not by_fields(labelled, "speaker", "dialogue").can_be_split():
        raise UserError(
            "Nearly all clips are tied together by one speaker or by shared dialogues, so no fold can keep them "
            "apart. Add speakers or a split column, or set corpus.columns.speaker (or .dialogue) to null to accept "
            "scores on speakers that the model has seen."
        )


def assign(clips: Clips, ties: Ties, settings: SplitSettings, task: Task = "classification") -> list[Row]:
    check(clips, settings, task)
    labelled = stratified([clip for clip in clips if clip.label], task)
    parts = max(round(1 / settings.dev_share), 2)
    narrow = with_ties(by_fields(labelled), labelled, ties, parts)
    tested_in: dict[str, str] = {}
    if scheme(clips, settings) == "given split":
        groups = _groups_of_split(labelled, ties)
        folds = [{clip.id: SPLIT_ROLES[clip.split] for clip in labelled}]
        if DEV not in folds[0].values():
            train = [clip for clip in labelled if clip.split == "train"]
            folds[0] |= dict.fromkeys(_hold_out(train, [groups, _names(narrow, train)], parts, 0), HELD)
    else:
        always = {clip.id: TRAIN for clip in labelled if clip.split}  # the clips of a corpus that only trains
        labelled = [clip for clip in labelled if not clip.split]
        groups, tested_in = _cross_validation(labelled, ties, settings)
        choices, folds = [groups, _names(narrow, labelled)], []
        for number, name in enumerate([*in_order(tested_in.values()), None]):
            held = _hold_out([clip for clip in labelled if tested_in[clip.id] != name], choices, parts, number)
            folds.append(
                always | {id: TEST if fold == name else HELD if id in held else TRAIN for id, fold in tested_in.items()}
            )
        groups = groups | {id: narrow[id] for id in always}
    roles = {clip.id: "".join(fold.get(clip.id, UNUSED) for fold in folds) for clip in clips}
    return [Row.of(clip, groups.get(clip.id, ""), roles[clip.id], tested_in.get(clip.id, "")) for clip in clips]


def all_tested(clips: Clips, ties: Ties, task: Task) -> list[Row]:
    """One fold that tests every labelled clip, for a model that was trained elsewhere."""
    test = [Row.of(clip, "", "", "")._replace(split="test") for clip in clips if clip.label]
    groups = _groups_of_split(stratified(test, task), ties)
    return [Row.of(clip, groups.get(clip.id, ""), TEST if clip.label else UNUSED, "") for clip in clips]


def in_order(names: Iterable[str]) -> list[str]:
    """Distinct names as people sort them: fold 2 before fold 10."""
    return sorted(set(names), key=lambda name: (re.sub(r"\d+", lambda digits: digits[0].zfill(20), name), name))


def _check_labels(training: list[str], task: Task) -> None:
    distinct, kinds = set(training), "in {} classes" if task == "classification" else "with {} different labels"
    if len(distinct) < 2 or len(training) < 3:
        raise UserError(
            f"The corpus has {len(training)} labelled training clips, {kinds.format(len(distinct))}. "
            f"It needs at least three, {kinds.format('two')}: check its labels and splits."
        )
    for name, values in by_target(distinct).items() if task == "regression" else ():
        if min(values) == max(values):
            raise UserError(f"Every training clip's {name} is {values[0]:g}. Leave it out of corpus.columns.label.")
    classes = {name for label in distinct for name in classes_of(label, task)}
    if len(classes) > limits.CLASSES:
        raise UserError(
            f"The labels form {len(classes):,} classes, above the limit of {limits.CLASSES}. "
            "Check that the label column holds emotions, merge them with corpus.labels, or set `task: regression`."
        )


def _names(groups: Groups, clips: Clips) -> dict[str, str]:
    return {clip.id: groups[clip.id] for clip in clips}


def _groups_of_split(clips: Clips, ties: Ties) -> dict[str, str]:
    train, dev, test = ([clip for clip in clips if clip.split == split] for split in SPLIT_ROLES)
    groups = {id: name for side in (train, dev, test) for id, name in _names(widest(side, ties, BLOCKS), side).items()}
    # However few the new speakers are, an interval over their clips would not cover the next speaker.
    speakers = {clip.speaker for clip in test}
    if speakers.isdisjoint({"", *UNKNOWN, *(clip.speaker for clip in train)}):
        whole = by_fields(test, "speaker", "dialogue")
        groups |= _names(
            with_ties(whole if whole.can_be_split() else by_fields(test, "speaker"), test, ties, BLOCKS), test
        )
    return groups


def _cross_validation(clips: Clips, ties: Ties, settings: SplitSettings) -> tuple[dict[str, str], dict[str, str]]:
    """Each clip's group, and the name of the fold that tests it."""
    if settings.folds == "speakers":
        groups = _names(with_ties(by_fields(clips, "speaker"), clips, ties, BLOCKS), clips)
        speakers = defaultdict(set)
        for clip in clips:
            speakers[groups[clip.id]].add(clip.speaker)
        names = {group: "+".join(in_order(members)) for group, members in speakers.items()}
        return groups, {id: names[group] for id, group in groups.items()}
    if scheme(clips, settings) == "given folds":
        return _names(widest(clips, ties, BLOCKS), clips), {clip.id: clip.fold for clip in clips}
    groups = _names(with_ties(by_fields(clips, "speaker", "dialogue"), clips, ties, settings.folds), clips)
    dealt = _deal(clips, groups, min(settings.folds, len(set(groups.values()))))
    return groups, {id: str(number) for id, number in dealt.items()}


def _deal(clips: Clips, groups: Mapping[str, str], parts: int) -> dict[str, int]:
    """Deal whole groups into parts: largest first, each to the part that has least of its corpus's classes."""
    members: dict[str, Counter[tuple[str, str]]] = defaultdict(Counter)
    for clip in clips:
        members[groups[clip.id]][clip.corpus, clip.label] += 1
    totals = Counter((clip.corpus, clip.label) for clip in clips)
    held: list[Counter[tuple[str, str]]] = [Counter() for _ in range(parts)]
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


def _hold_out(clips: Clips, choices: list[dict[str, str]], parts: int, turn: int) -> set[str]:
    """One of `parts` parts of the clips, made of the first choice of groups that leaves two to train on."""
    for groups in (*choices, {clip.id: clip.id for clip in clips}):
        if (count := len({groups[clip.id] for clip in clips})) >= 3:
            break
    dealt = _deal(clips, groups, min(parts, count))
    sizes = Counter(dealt.values())
    most = max(min(2 / len(sizes), MOST_HELD) * len(clips), min(sizes.values()))
    small = sorted(part for part, size in sizes.items() if size <= most)
    return {id for id, part in dealt.items() if part == small[turn % len(small)]}
