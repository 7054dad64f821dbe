"""The estimators in a model folder, without their extractors."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from emofuse.errors import UserError
from emofuse.extractors.records import Record
from emofuse.models import storage
from emofuse.models.data import ArrayFeatures, Dialogues, FeatureSource, Speaker
from emofuse.models.estimator import Estimator
from emofuse.settings import MODALITIES
from emofuse.settings.model import PLAIN


class SavedModel:
    """`folder` is a project's `models`, for its fusion model, or `models/fusion` or `models/mnn`."""

    def __init__(self, folder: Path, suffix: str = "") -> None:
        """`suffix` ends the names of the files to read."""
        self.folder, self.suffix = folder.resolve(), suffix
        paths = (self.folder / f"{name}{suffix}.json" for name in ("fusion/fusion", "fusion", "mnn"))
        path = next((path for path in paths if path.is_file()), None)
        if path is None:
            raise UserError(
                f"{self.folder} holds no model. Run `dvc repro`, or give a copy of a project's whole models folder."
            )
        self.path, self.root = path, path.parents[2] if len(path.parents) > 2 else Path.cwd()
        self.estimator, description = storage.read(path)
        self.records: dict[str, Record] = description["extractors"]
        self.synthetic: bool = description["synthetic"]
        self.adapt: str = description["adapt"]
        self.name = path.stem.removesuffix(suffix)
        # The rows that stand beside the model's own. In format 1, the network only corrected the probes.
        self.parts = (
            ["network", "late"] if description["format_version"] > 1 else ["late"] * self.estimator.config.probes
        )
        self.modalities = [modality for modality in MODALITIES if modality in self.estimator.config.widths]
        # Without its unimodal sibling, a modality's own answer is this model's on that modality alone.
        self.singles = {m: self.sibling(f"unimodal/{m}") or self.estimator for m in self.modalities}

    @cached_property
    def plain(self) -> SavedModel:
        """The model for clips that are not adapted."""
        return self if self.adapt == "none" else SavedModel(self.folder, PLAIN)

    def require_speaker_adaptation(self) -> None:
        if self.adapt != "speaker":
            raise UserError("This model has not learned to adapt to speakers. Train it with `adapt: speaker`.")

    def sibling(self, name: str) -> Estimator | None:
        """Another model of the same run, if it reads only features that this one does."""
        if not (path := self.path.parents[1] / f"{name}{self.suffix}.json").is_file():
            return None
        other, description = storage.read(path)
        same = all(self.records.get(extractor) == made for extractor, made in description["extractors"].items())
        return other if same and other.task.outputs == self.estimator.task.outputs else None


def sources_of(estimator: Estimator, clips: list[dict[str, np.ndarray]]) -> dict[str, ArrayFeatures]:
    """From each clip's features by extractor."""
    nothing = np.zeros(0, np.float32)
    return {
        name: ArrayFeatures([features.get(name, nothing) for features in clips], len(probe.mean))
        for name, probe in estimator.probes.items()
    }


def answers(
    estimator: Estimator,
    sources: Mapping[str, FeatureSource],
    dialogues: Dialogues,
    modalities: Collection[str],
    centre: bool = False,
    speakers: Sequence[Speaker] = (),
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Each row's (seeds, clips, outputs) from these modalities alone, and which clips have any of them."""
    count = len(dialogues.speakers)
    read = {
        name: sources[name]
        if modality in modalities and name in sources
        else ArrayFeatures([np.zeros(0, np.float32)] * count, len(estimator.probes[name].mean))
        for name, modality, *_ in estimator.config.inputs
    }
    features = estimator.transform(read, centre)
    present = np.any([source.lengths for source in read.values()], 0)
    return estimator.predict(features, dialogues, np.arange(count), speakers).predictions, np.asarray(present)
