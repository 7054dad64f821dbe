"""What stands between an extractor's cached rows and a network: a scaler, principal axes and a linear probe.

All three are fitted in closed form on a fold's training rows. On a small corpus they carry most of the score.
"""

from dataclasses import dataclass

import numpy as np

from emofuse.cache.hdf5 import Features
from emofuse.training import ridge
from emofuse.training.corpus import Extracted, Fold

AXES = 48  # principal axes that the network reads
CLIP = 8  # standard deviations; one odd recording can't swamp a probe
FEWEST = 3  # training clips, below which an extractor says nothing


@dataclass
class Front:
    """`axes` has no columns where the network reads whole rows, and `probe` none where probes are off."""

    mean: np.ndarray
    scale: np.ndarray
    row_scale: np.ndarray
    axes: np.ndarray
    probe: np.ndarray

    @property
    def width(self) -> int:
        return int(self.axes.shape[1] or len(self.mean))

    def standardise(self, means: np.ndarray) -> np.ndarray:
        return np.asarray(
            np.clip((means.astype(np.float32) - self.mean) / self.scale, -CLIP, CLIP)
            / np.float32(len(self.mean) ** 0.5)
        )

    def scores(self, means: np.ndarray) -> np.ndarray:
        """Class scores from each clip's mean row; zeros for a clip that has none."""
        return np.asarray(np.nan_to_num(self.standardise(means)) @ self.probe)

    def rows(self, rows: np.ndarray) -> np.ndarray:
        centred = rows.astype(np.float32) - self.mean
        return np.clip(centred @ self.axes if self.axes.shape[1] else centred / self.row_scale, -CLIP, CLIP).astype(
            np.float16
        )


@dataclass
class View:
    """One extractor in one fold, ready for batching. A training clip's `scores` come from a probe that never saw it."""

    front: Front
    features: Features
    scores: np.ndarray
    reduced: np.ndarray | None  # all rows on the principal axes; whole rows stay in the file

    @property
    def supervised(self) -> bool:
        return bool(self.features.made_by["spec"]["fitted"] == "labels")


def fit(extracted: Extracted, fold: Fold, probes: bool) -> View:
    features = extracted.features(fold.number)
    spec = features.made_by["spec"]
    # An encoder tuned on the training rows flatters them, so only dev rows can say how good its probe is.
    supervised = spec["fitted"] == "labels"
    pool = fold.train if supervised else fold.pool
    pool = pool[features.lengths[pool] > 0]
    width = max(features.width, 1)
    empty = np.zeros((width, 0), np.float32)
    ones = np.ones(width, np.float32)
    if len(pool) < FEWEST:
        probe = np.zeros((width, fold.classes * probes), np.float32)
        return View(
            Front(0 * ones, ones, ones * np.inf, empty, probe),
            features,
            np.zeros((len(features), probe.shape[1]), np.float32),
            None,
        )

    means = features.means(np.float16 if features.half else np.float32)
    mean = sum(means[rows].sum(0, np.float64) for rows in ridge.chunks(pool)) / len(pool)
    variance = sum(((means[rows] - mean) ** 2).sum(0) for rows in ridge.chunks(pool)) / len(pool)
    front = Front(np.asarray(mean, np.float32), _deviation(np.asarray(variance)), ones, empty, empty)
    scores = np.zeros((len(features), 0), np.float32)
    if probes:
        fitted, scores = _fit_probe(
            front, means, pool, fold, fold.dev[features.lengths[fold.dev] > 0] if supervised else None
        )
        if spec["encoder"] == "linear" and len(fitted.spread):
            typical = np.sqrt(fitted.spread[:AXES].mean() / len(pool) * width)
            front.axes = np.asarray(fitted.directions[:, :AXES] / front.scale[:, None] / typical, np.float32)
            return View(front, features, scores, np.concatenate([front.rows(rows) for _, rows in features.blocks()]))
    squares = sum(
        ((rows - front.mean) ** 2).sum(0, np.float64)
        for part in ridge.chunks(pool, 256)
        for rows in features.read(part)
    )
    front.row_scale = _deviation(np.asarray(squares) / features.lengths[pool].sum())
    return View(front, features, scores, None)


def _deviation(variance: np.ndarray) -> np.ndarray:
    """A feature that is constant in training is switched off."""
    return np.where(variance > 1e-12, np.sqrt(variance), np.inf).astype(np.float32)


def _fit_probe(
    front: Front, means: np.ndarray, pool: np.ndarray, fold: Fold, judges: np.ndarray | None
) -> tuple[ridge.Ridge, np.ndarray]:
    """Choose the penalty whose unseen scores agree best with the labels. Their scale is the blend's business."""
    one_hot = np.eye(fold.classes, dtype=np.float32)
    centre = sum(front.standardise(means[rows]).sum(0) for rows in ridge.chunks(pool)) / len(pool)  # clipping moves it
    fitted = ridge.fit(
        lambda rows: front.standardise(means[pool[rows]]) - centre, one_hot[fold.labels[pool]], fold.groups[pool]
    )
    if judges is not None and len(judges):
        unseen, truth = front.standardise(means[judges]) @ fitted.weights, one_hot[fold.labels[judges]]
    else:
        unseen, truth = fitted.held_out, one_hot[fold.labels[pool]]
    sizes = np.sqrt((unseen**2).mean((1, 2))) + 1e-6
    best = int(((unseen * (truth - truth.mean(0))).sum((1, 2)) / sizes).argmax())
    front.probe = fitted.weights[best] / sizes[best]
    scores = np.concatenate([front.scores(means[rows]) for rows in ridge.chunks(np.arange(len(means)))])
    scores[pool] = fitted.held_out[best] / sizes[best]
    return fitted, scores
