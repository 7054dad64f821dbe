"""The work on one fold, which runs in a worker on one thread with seeds of its own.

So the numbers depend neither on the number of cores nor on what else is trained alongside.
"""

import hashlib
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from emofuse.cache.hdf5 import Features
from emofuse.cache.store import Arrays, Store
from emofuse.files import fingerprint
from emofuse.hardware import one_thread
from emofuse.models import probes
from emofuse.models.centring import Centred
from emofuse.models.config import Input, TrainingConfig
from emofuse.models.data import Dialogues, FeatureSource, Fold
from emofuse.models.probes import FoldFeatures, Probe
from emofuse.provenance import code_version, library_versions

GROUP = "probes"


@dataclass(frozen=True)
class ProbeJob:
    """A probe is fitted and applied once, and both are kept in the store, for every stage, seed and variant."""

    path: Path
    digest: str
    fold: Fold
    max_steps: int | None
    corpora: np.ndarray | None  # the number of each clip's corpus, where each is to be centred
    store: Store

    def run(self) -> FoldFeatures:
        source: FeatureSource = (file := Features(self.path))
        spec, fold = file.made_by["spec"], self.fold
        tuned, max_steps = spec["fitted"] == "labels", self.max_steps if spec["encoder"] == "linear" else None
        arrays = (
            fold.train,
            fold.dev,
            fold.pool,
            fold.targets,
            fold.groups,
            np.array(fold.speaker_names),
            self.corpora,
        )
        labels = [hashlib.sha256(array.tobytes()).hexdigest() for array in arrays if array is not None]
        key = fingerprint(
            self.digest,
            labels,
            max_steps,
            code_version("models.probes", "models.centring"),
            code_version("training.fold", imports=False),
            library_versions("numpy", "scipy"),
        )
        with threadpool_limits(1):
            source = source if self.corpora is None else Centred(source, self.corpora)
            if entry := self.store.get(GROUP, key):
                stored = entry[0]
            else:
                self.store.put(GROUP, key, stored := self._fit(source, tuned, max_steps))
        scores, lengths, reduced = stored.pop("scores"), stored.pop("lengths"), stored.pop("reduced", None)
        return FoldFeatures(Probe(**stored), source, scores, lengths, reduced, tuned)

    def _fit(self, source: FeatureSource, tuned: bool, max_steps: int | None) -> Arrays:
        """The probe's fields, and what it makes of every clip."""
        probe, clips, held_out = probes.fit(source, self.fold, tuned, max_steps)
        fields = {name: np.array(value, order="C") for name, value in vars(probe).items()}
        features = Probe(**fields).transform(source)
        features.scores[clips] = held_out
        reduced = {} if features.reduced is None else {"reduced": features.reduced}
        return fields | reduced | {"scores": features.scores, "lengths": features.lengths}


class Destination(NamedTuple):
    """Where a fold's model is saved."""

    path: Path
    synthetic: bool


class FoldFit(NamedTuple):
    """`test` (predictions), `dev` (decisions) and `rules` have the rows `fusion`, `network` and `late`."""

    test: dict[str, np.ndarray]
    attention: dict[str, np.ndarray]
    dev_clips: np.ndarray
    dev: dict[str, np.ndarray]
    rules: dict[str, np.ndarray]
    curve: list[tuple[float, float]]
    network_share: float
    weights: dict[str, float]  # of each extractor in late fusion, for a clip that has every modality
    adapts: bool  # to speakers


@dataclass(frozen=True)
class FitJob:
    config: TrainingConfig
    features: dict[str, FoldFeatures]
    paths: dict[str, Path]
    dialogues: Dialogues
    fold: Fold
    destination: Destination | None

    def run(self) -> FoldFit:
        from emofuse.models import storage  # with torch, which the parent process does without
        from emofuse.models.estimator import Estimator

        sources = {name: Features(path) for name, path in self.paths.items()}
        specs = {name: source.made_by["spec"] for name, source in sources.items()}
        inputs = [
            Input(n, spec["modality"], spec["encoder"], self.features[n].probe.width) for n, spec in specs.items()
        ]
        with one_thread(), threadpool_limits(1):
            estimator, history = Estimator.fit(self.config, inputs, self.features, self.dialogues, self.fold)
            fold, adapts = self.fold, estimator.offsets is not None
            speakers = fold.speakers(fold.predict, self.config.reference_clips) if adapts else []
            answers = estimator.predict(self.features, self.dialogues, fold.predict, speakers)
        if self.destination:
            path, synthetic = self.destination
            made_by = {name: source.made_by for name, source in sources.items()}
            storage.write(path, estimator, {"synthetic": synthetic, "adapt": self.config.adapt, "extractors": made_by})
            for fitted in (source.path.with_suffix(".fitted") for source in sources.values()):
                if fitted.is_dir():
                    shutil.copytree(
                        fitted, path.with_name(fitted.name), copy_function=shutil.copyfile, dirs_exist_ok=True
                    )
        weights = dict(zip(sources, estimator.late.weights[-1].tolist(), strict=True))
        share = float(estimator.mix[0, 1])
        return FoldFit(*answers, history.dev, history.decisions, history.rules, history.curve, share, weights, adapts)


class Reading(NamedTuple):
    """The settings on which a probe depends."""

    max_steps: int | None
    centred: bool

    @classmethod
    def of(cls, config: TrainingConfig) -> Reading:
        return cls(config.network.steps if config.network.probes else None, config.adapt == "corpus")
