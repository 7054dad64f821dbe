"""The cached features and labels that training reads."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from emofuse.cache.hdf5 import Features
from emofuse.corpus import index
from emofuse.corpus.clips import Row
from emofuse.corpus.dialogues import dialogues
from emofuse.corpus.splits import DEV, HELD, TEST, TRAIN, UNUSED
from emofuse.errors import UserError
from emofuse.models.data import Dialogues, Fold
from emofuse.settings import MODALITIES
from emofuse.tasks import TASKS


@dataclass(frozen=True)
class Extracted:
    """One extractor's files: one for each fold if it was fitted to the corpus, and otherwise one for all."""

    name: str
    modality: str
    paths: tuple[Path, ...]

    def path(self, fold: int = -1) -> Path:
        return self.paths[fold if len(self.paths) > 1 else 0]

    def features(self, fold: int = -1) -> Features:
        return Features(self.path(fold))


class Corpus:
    def __init__(self, features: Path, task: str = "classification") -> None:
        self.folder = features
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
                raise UserError(f"{extracted.path()} was made for other clips. Run `dvc repro`.")
        self.modalities = list(dict.fromkeys(extracted.modality for extracted in self.extracted.values()))
        # A class that only the test split has must not shape the model, so it gets no output.
        self.task = TASKS[task].of([row.label for row in self.rows if set(row.roles) & {TRAIN, DEV, HELD}])

    @cached_property
    def dialogues(self) -> Dialogues:
        return Dialogues(dialogues(self.rows), [row.speaker for row in self.rows])

    @cached_property
    def corpora(self) -> np.ndarray:
        """The number of each clip's corpus. The first is one that is trained on."""
        names = list(dict.fromkeys([self.rows[self.folds[-1].train[0]].corpus, *(row.corpus for row in self.rows)]))
        return np.array([names.index(row.corpus) for row in self.rows])

    @cached_property
    def targets(self) -> np.ndarray:
        return self.task.targets([row.label for row in self.rows])

    @property
    def tested_folds(self) -> list[Fold]:
        return self.folds[:-1] or self.folds

    @cached_property
    def folds(self) -> list[Fold]:
        """The last fold makes the model that is saved, and predicts the unlabelled clips."""
        roles = np.array([list(row.roles) for row in self.rows])
        groups = np.unique([row.group for row in self.rows], return_inverse=True)[1]
        speakers, folds = [row.named_speaker for row in self.rows], []
        for number, role in enumerate(roles.T):
            wanted = [TEST, UNUSED] if number == roles.shape[1] - 1 else [TEST]
            train, dev, pool, predict = (
                np.flatnonzero(np.isin(role, kinds)) for kinds in ([TRAIN], [DEV, HELD], [TRAIN, HELD], wanted)
            )
            task = self.task.scaled_to(self.targets[pool])
            known = np.where(np.isin(role, [TRAIN, DEV, HELD])[:, None], task.encode(self.targets), np.nan)
            folds.append(Fold(number, train, dev, pool, predict, known, groups, task, speakers))
        return folds
