"""Early fusion with an SVM, the baseline that AVaTER compares itself with (section 5.4)."""

import numpy as np
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from emofuse.errors import UserError
from emofuse.models.data import Fold
from emofuse.models.probes import FoldFeatures, mean_steps
from emofuse.tasks.base import Task
from emofuse.training.cross_validation import CrossValidation
from emofuse.training.fold import Reading
from emofuse.training.predictions import Predictions

COSTS = (1, 10)
MOST_CLIPS = 25_000  # the kernel matrix grows with the square


def run(validation: CrossValidation, centred: bool = False) -> Predictions:
    corpus = validation.corpus
    if len(corpus.rows) > MOST_CLIPS:
        raise UserError(f"The SVM is limited to {MOST_CLIPS:,} clips. Remove svm from `baselines` in params.yaml.")
    reading = Reading(None, centred)
    validation.fit_probes((name, reading) for name in corpus.extracted)
    values = np.full((1, len(corpus.rows), len(corpus.task.outputs)), np.nan, np.float32)
    devs = []
    for fold in corpus.folds:
        vectors = _vectors([validation.features[name, fold.number, reading] for name in corpus.extracted])
        dev, values[0, fold.predict] = _fit(corpus.task, vectors, fold)
        devs.append(dev)
    dev_clips = np.concatenate([fold.dev for fold in corpus.folds])
    dev_folds = np.repeat(np.arange(len(devs)), list(map(len, devs)))
    rules = np.ones_like(values[0])
    notes = {"weights": [dict.fromkeys(corpus.extracted)], **({"adapt": "corpus"} if centred else {})}
    return Predictions(values, rules, np.concatenate(devs), dev_clips, dev_folds, notes)


def _vectors(features: list[FoldFeatures]) -> np.ndarray:
    """Every extractor's standardised mean step, side by side. An absent one is the training mean, with a flag."""
    parts = [(f.probe.standardise(mean_steps(f.source)), f.lengths[:, None] == 0) for f in features if f.source.width]
    return np.concatenate([part for pair in parts for part in pair], 1, dtype=np.float32)


def _fit(task: Task, vectors: np.ndarray, fold: Fold) -> tuple[np.ndarray, np.ndarray]:
    kernel = rbf_kernel(vectors, vectors[fold.train], gamma=1 / max(vectors[fold.train].var(0).sum(), 1e-6))
    labels, dev = fold.targets[fold.train].argmax(1), fold.targets[fold.dev]

    def margins(cost: float) -> np.ndarray:
        result = np.full((len(vectors), len(task.outputs)), -10, np.float32)
        if len(set(labels)) == 1:
            result[:, labels[0]] = 0
            return result
        svm = SVC(C=cost, kernel="precomputed").fit(kernel[fold.train], labels)
        values = svm.decision_function(kernel)
        result[:, svm.classes_] = np.stack([-values, values], 1) if values.ndim == 1 else values
        return result

    best = max(map(margins, COSTS), key=lambda values: task.score(dev, values[fold.dev])[task.default_metric])
    predictions = task.activate(best / task.temperature(best[fold.dev], dev))
    return predictions[fold.dev], predictions[fold.predict]
