"""The cached features and labels that training reads."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from emofuse.cache.hdf5 import Features
from emofuse.corpus import index
from emofuse.corpus.clips import Row
from emofuse.corpus.splits import DEV, HELD, TEST, TRAIN, UNUSED
from emofuse.errors import UserError
from emofuse.settings import MODALITIES


@dataclass(frozen=True)
class Fold:
    """Positions of clips. `dev` rows choose; they are also in `pool` if they were only held out from training rows.

    `labels` is -1 outside train and dev, so nothing that is given a fold can see a test label.
    """

    number: int
    train: np.ndarray
    dev: np.ndarray
    pool: np.ndarray
    predict: np.ndarray
    labels: np.ndarray
    groups: np.ndarray
    classes: int


@dataclass(frozen=True)
class Extracted:
    """One extractor's files: one for each fold if it was fitted to the corpus, and otherwise one for all."""

    name: str
    modality: str
    paths: tuple[Path, ...]

    def features(self, fold: int = -1) -> Features:
        return Features(self.paths[fold if len(self.paths) > 1 else 0])


class Corpus:
    def __init__(self, features: Path) -> None:
        self.rows: list[Row] = index.read_rows(features / "folds")
        self.extracted = {
            name: Extracted(name, modality, tuple(features / modality / file for file in files))
            for modality in MODALITIES
            for name, files in index.read(features / modality / "extractors.json")["files"].items()
        }
        if not self.extracted:
            raise UserError("No clip has any usable input. Run `emofuse check` to see why.")
        for extracted in self.extracted.values():
            if extracted.features().ids != [row.id for row in self.rows]:
                raise UserError(f"{extracted.paths[-1]} was made for other clips. Run `dvc repro`.")
        self.modalities = list(dict.fromkeys(extracted.modality for extracted in self.extracted.values()))
        # A class that only the test split has must not shape the model, so it gets no output.
        self.classes = sorted({row.label for row in self.rows if set(row.roles) & {TRAIN, DEV, HELD}})

    @cached_property
    def labels(self) -> np.ndarray:
        numbers = {label: number for number, label in enumerate(self.classes)}
        return np.array([numbers.get(row.label, -1) for row in self.rows])

    @cached_property
    def folds(self) -> list[Fold]:
        """The last fold makes the model that is saved, and predicts the unlabelled clips."""
        roles = np.array([list(row.roles) for row in self.rows])
        groups = np.unique([row.group for row in self.rows], return_inverse=True)[1]
        folds = []
        for number, role in enumerate(roles.T):
            wanted = [TEST, UNUSED] if number == roles.shape[1] - 1 else [TEST]
            train, dev, pool, predict = (
                np.flatnonzero(np.isin(role, kinds)) for kinds in ([TRAIN], [DEV, HELD], [TRAIN, HELD], wanted)
            )
            labels = np.where(np.isin(role, [TRAIN, DEV, HELD]), self.labels, -1)
            folds.append(Fold(number, train, dev, pool, predict, labels, groups, len(self.classes)))
        return folds
