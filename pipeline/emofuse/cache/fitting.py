"""Fitting an extractor to one fold's training clips, once."""

import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

from emofuse.cache.inputs import Inputs
from emofuse.cache.jobs import Item
from emofuse.corpus.clips import Row
from emofuse.corpus.dialogues import dialogues
from emofuse.corpus.splits import DEV, HELD, TRAIN
from emofuse.extractors import registry
from emofuse.extractors.base import Examples, Parts, implementation
from emofuse.extractors.building import build
from emofuse.extractors.text.passages import turns
from emofuse.files import fingerprint
from emofuse.settings.extraction import TuningSettings


def in_context(items: list[Item | None], rows: list[Row], inputs: Inputs, tuning: TuningSettings) -> list[Item | None]:
    """Give each clip its passage of the dialogue as input, and a key that covers the whole passage."""
    placed: list[Item | None] = [None] * len(items)
    for order, dialogue in enumerate(dialogues(rows)):
        spoken = [(position, item) for position in dialogue if (item := items[position])]
        lines = [(rows[position].speaker, inputs.load(item.source).text) for position, item in spoken]
        for (position, item), turn in zip(spoken, turns(lines, tuning.context), strict=True):
            # Work is sorted by length. The dialogue's number stands in for it, so that a passage's turns stay together.
            length = item.length if len(turn.passage) == 1 else -order
            placed[position] = Item(fingerprint(turn.passage, turn.position), length, item.source, turn)
    return placed


def fit(
    parts: Parts,
    version: str,
    items: list[Item | None],
    rows: list[Row],
    fold: int,
    inputs: Inputs,
    tuning: TuningSettings,
    task: str,
) -> tuple[Path, dict[str, Any]]:
    """Return the fitted folder, and a description of it that belongs in every feature's key."""
    supervised = parts.spec.fitted == "labels"

    def having(*roles: str) -> list[tuple[Item, str]]:
        pairs = zip(items, rows, strict=True)
        return [(item, row.label if supervised else "") for item, row in pairs if item and row.roles[fold] in roles]

    train, dev = having(TRAIN), having(DEV, HELD) if supervised else []
    seen = fingerprint([[(item.key, label) for item, label in side] for side in (train, dev)])
    folder = inputs.store.folder(
        parts.spec.name, fingerprint(version, seen, supervised and [task, tuning.model_dump()])
    )
    parts = replace(parts, fitted=folder)
    if not inputs.store.sealed(folder):
        sides = [[(item.given or inputs.load(item.source), label) for item, label in side] for side in (train, dev)]
        if parts.spec.code == "tuning:Tuned":
            build(replace(parts, spec=registry.untuned(parts.spec)))  # a model that is unfit is refused before tuning
        folder.mkdir(parents=True, exist_ok=True)
        implementation(parts.spec).fit(parts, Examples(sides[0], sides[1], tuning, task))
        inputs.store.seal(folder)
    described = {"train_clips": len(train), "rows": seen, "state": inputs.store.sealed(folder)}
    return folder, described | ({"tuning": tuning.model_dump()} if supervised else {})


def copy(folder: Path, target: Path) -> None:
    shutil.copytree(folder, target, ignore=shutil.ignore_patterns(".*"), copy_function=shutil.copyfile)
