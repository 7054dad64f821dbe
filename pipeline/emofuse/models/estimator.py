"""The one model, for training, ablation and prediction: probes, their late fusion, and a network for each seed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch

from emofuse.models import blend, loop
from emofuse.models.adaptation import SpeakerOffsets
from emofuse.models.batches import Clips
from emofuse.models.blend import LateFusion
from emofuse.models.centring import Centred
from emofuse.models.config import Input, ModelConfig, TrainingConfig
from emofuse.models.data import Dialogues, FeatureSource, Fold, Speaker
from emofuse.models.network import Network
from emofuse.models.probes import FoldFeatures, Probe
from emofuse.tasks.base import Task


class Answers(NamedTuple):
    """`predictions` has (seeds, clips, outputs) for `late`, `network`, and `fusion`, which draws on both."""

    predictions: dict[str, np.ndarray]
    attention: dict[str, np.ndarray]


class History(NamedTuple):
    """For each row of `Answers`: its rule, and its decision on each dev clip, from the networks that held that out."""

    dev: np.ndarray
    decisions: dict[str, np.ndarray]
    rules: dict[str, np.ndarray]
    curve: loop.Curve


@dataclass
class Estimator:
    config: ModelConfig
    task: Task
    probes: dict[str, Probe]
    late: LateFusion
    networks: list[Network]
    mix: np.ndarray  # (seeds, 2): the weights of late fusion's logits and of the network's
    rules: dict[str, np.ndarray]  # for each row of `Answers`
    offsets: SpeakerOffsets | None = None  # where it adapts to speakers

    @classmethod
    def fit(
        cls,
        training: TrainingConfig,
        inputs: list[Input],
        features: dict[str, FoldFeatures],
        dialogues: Dialogues,
        fold: Fold,
    ) -> tuple[Estimator, History]:
        task = fold.task
        config = training.architecture(inputs, task)
        clips = Clips(config, features, dialogues)
        # A fine-tuned encoder has seen the training clips, so its scores on them are too high to be weighed.
        tuned = any(extracted.tuned for extracted in clips.features)
        held_out = fold.dev if tuned else np.union1d(fold.pool, fold.dev)
        offsets = None
        if training.adapt == "speaker":
            speakers = fold.speakers(held_out, training.reference_clips)
            if offsets := SpeakerOffsets.fit(task, clips.scores, clips.present, fold.targets, speakers):
                speakers += fold.speakers(np.setdiff1d(fold.pool, held_out), training.reference_clips)
                clips.scores -= offsets.estimate(clips.scores, clips.present, speakers)
        baseline = task.baseline(fold.targets[fold.pool])
        late = LateFusion.fit(
            task, clips.scores[held_out], fold.targets[held_out], fold.groups[held_out], baseline, config.bits
        )

        splits = [(fold.train, fold.dev)] * training.seeds if tuned else fold.dev_splits(training.seeds)
        trainers = [loop.Trainer(clips, late, fold, training, seed, train) for seed, (train, _) in enumerate(splits)]
        devs = [dev for _, dev in splits]
        networks, logits, curve = loop.train(trainers, devs, fold.targets, training.optimisation)

        temperature = task.temperature(np.concatenate(logits), fold.targets[np.concatenate(devs)])
        for network in networks:
            for weight in network.get_submodule("body.output").parameters():
                weight.div_(torch.tensor(temperature))
        dev, places, counts = np.unique(np.concatenate(devs), return_inverse=True, return_counts=True)
        dev_logits = np.zeros((len(dev), config.outputs))
        np.add.at(dev_logits, places, np.concatenate(logits) / temperature / counts[places, None])
        dev_late, share = late.logits(clips.scores[dev], clips.subsets[dev]), 1.0
        if config.probes and config.body == "fusion":
            share = blend.network_share(task, dev_late, dev_logits, fold.targets[dev], fold.groups[dev])
        mix = np.tile(np.array([1 - share, share], np.float32), (training.seeds, 1))
        probes = {given.extractor: features[given.extractor].probe for given in inputs}
        estimator = cls(config, task, probes, late, networks, mix, {}, offsets)
        predictions = {row: values.mean(0) for row, values in estimator._combine(dev_late, dev_logits[None]).items()}
        known = task.decode(fold.targets[dev]), task.decode(fold.targets[fold.pool])
        rules = {row: task.fit_rule(values, *known, training.metric) for row, values in predictions.items()}
        estimator.rules = rules
        return estimator, History(dev, {row: task.decide(predictions[row], rules[row]) for row in rules}, rules, curve)

    def transform(self, sources: Mapping[str, FeatureSource], centre: bool = False) -> dict[str, FoldFeatures]:
        """New clips' features, ready for `predict`. With `centre`, their mean is moved onto the training clips'."""
        features = {}
        for name, probe in self.probes.items():
            source = sources[name]
            features[name] = probe.transform(Centred(source, 0 * source.lengths, probe.mean) if centre else source)
        return features

    def predict(
        self,
        features: dict[str, FoldFeatures],
        dialogues: Dialogues,
        wanted: np.ndarray,
        speakers: Sequence[Speaker] = (),
    ) -> Answers:
        """`features` come from this model's probes. The attention is that of the first seed."""
        clips = Clips(self.config, features, dialogues)
        if self.offsets:
            clips.scores -= self.offsets.estimate(clips.scores, clips.present, speakers)
        runs = (
            loop.run_network(network, clips, self.late, wanted, with_attention=seed == 0)
            for seed, network in enumerate(self.networks)
        )
        logits, attention = zip(*runs, strict=True)
        late = self.late.logits(clips.scores[wanted], clips.subsets[wanted])
        return Answers(self._combine(late, np.stack(logits)), attention[0])

    def _combine(self, late: np.ndarray, networks: np.ndarray) -> dict[str, np.ndarray]:
        fused = self.mix[:, 0, None, None] * late + self.mix[:, 1, None, None] * networks
        logits = {"fusion": fused, "network": networks, "late": late[None]}
        return {row: self.task.decode(self.task.activate(values)).astype(np.float32) for row, values in logits.items()}
