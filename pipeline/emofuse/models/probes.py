"""What stands between an extractor's features and a network: a scaler, a linear probe and principal axes.

All three are fitted in closed form on a fold's training clips.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from emofuse.models import ridge
from emofuse.models.data import FeatureSource, Fold, Speaker

AXES = 48  # principal axes that a network reads
AXES_SIZE = 0.2  # their root mean square, where a score's is 1, so that a network learns from the scores first
LIMIT = 8  # standard deviations; one odd recording can't swamp a probe
USUAL = 99  # percent of the training clips
FEWEST_CLIPS = 3  # in training, below which an extractor says nothing


@dataclass
class Probe:
    """`axes` has no columns where the network reads whole steps. Where `max_steps` is 0, it reads every step."""

    mean: np.ndarray
    scale: np.ndarray  # of the clips' mean steps
    step_scale: np.ndarray
    axes: np.ndarray
    weights: np.ndarray
    max_steps: np.ndarray
    usual: np.ndarray  # the distance from the mean that few training clips pass, and their median number of steps
    speaker_shares: np.ndarray  # of each feature's variance, that lies between speakers

    @property
    def width(self) -> int:
        return int(self.axes.shape[1] or len(self.mean))

    def standardise(self, means: np.ndarray, columns: slice = slice(None)) -> np.ndarray:
        """Clips' mean steps at about unit length. An absent one, which is NaN, becomes the training mean."""
        scaled = np.clip((means.astype(np.float32) - self.mean[columns]) / self.scale[columns], -LIMIT, LIMIT)
        return np.nan_to_num(scaled / np.float32(len(self.mean) ** 0.5), copy=False)

    def steps(self, steps: np.ndarray) -> np.ndarray:
        centred = steps.astype(np.float32) - self.mean
        scaled = centred @ self.axes if self.axes.shape[1] else centred / self.step_scale
        return np.clip(scaled, -LIMIT, LIMIT).astype(np.float16)

    def transform(self, source: FeatureSource) -> FoldFeatures:
        scores = np.zeros((len(source.lengths), self.weights.shape[1]), np.float32)
        lengths, reduced = np.minimum(source.lengths, self.max_steps) if self.max_steps else source.lengths, []
        for clips, steps in source.blocks() if source.width else ():
            scores[clips] = self.standardise(_clip_means(source, clips, steps)) @ self.weights
            if self.axes.shape[1]:
                reduced.append(_shorten(self.steps(steps), source.lengths[clips], lengths[clips]))
        return FoldFeatures(self, source, scores, lengths, np.concatenate(reduced) if reduced else None)


@dataclass
class FoldFeatures:
    """One extractor's clips as a model reads them. `reduced` has all steps on the principal axes, if there are any."""

    probe: Probe
    source: FeatureSource
    scores: np.ndarray
    lengths: np.ndarray
    reduced: np.ndarray | None
    tuned: bool = False  # the extractor was fine-tuned on the fold's training clips

    def __post_init__(self) -> None:
        self.offsets = np.cumsum(self.lengths) - self.lengths

    def read(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """An array of steps, and where in it each of these clips starts."""
        if self.reduced is not None:
            return self.reduced, self.offsets[positions]
        steps = np.concatenate(self.source.read(positions)).reshape(-1, len(self.probe.mean))
        return self.probe.steps(steps), np.cumsum(self.lengths[positions]) - self.lengths[positions]


def _means(steps: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The mean of each stretch of `steps`, and NaN for an empty one."""
    means = np.full((len(lengths), steps.shape[1]), np.nan, np.float32)
    for position, (end, length) in enumerate(zip(np.cumsum(lengths).tolist(), lengths.tolist(), strict=True)):
        if length:
            means[position] = steps[end - length : end].mean(0, np.float32)
    return means


def _shorten(steps: np.ndarray, lengths: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Average neighbouring steps, so that each clip has as many as `wanted` says."""
    if np.array_equal(lengths, wanted):
        return steps
    sizes = [np.diff(np.arange(new + 1) * old // max(new, 1)) for old, new in zip(lengths, wanted, strict=True)]
    return _means(steps, np.concatenate(sizes)).astype(np.float16)


def fit(source: FeatureSource, fold: Fold, tuned: bool, max_steps: int | None) -> tuple[Probe, np.ndarray, np.ndarray]:
    """The probe, the clips that it was fitted to, and their scores by probes that never saw their group.

    Without `max_steps` no axes are kept. A `tuned` encoder has seen the training clips, so its scores on them are
    too high, and dev clips choose the penalty.
    """
    pool, dev = (clips[source.lengths[clips] > 0] for clips in (fold.train if tuned else fold.pool, fold.dev))
    width, outputs = max(source.width, 1), fold.targets.shape[1]
    off, no_axes = np.full(width, np.inf, np.float32), np.zeros((width, 0), np.float32)
    probe = Probe(
        np.zeros_like(off),
        off,
        off,
        no_axes,
        np.zeros((width, outputs), np.float32),
        np.array(0),
        np.array([np.inf, 1]),
        np.zeros_like(off),
    )
    if len(pool) < FEWEST_CLIPS:
        return probe, pool, np.zeros((len(pool), outputs), np.float32)

    means = mean_steps(source)
    probe.mean = np.asarray(sum(means[clips].sum(0, float) for clips in ridge.chunks(pool)) / len(pool), np.float32)
    probe.scale = _deviation((means[clips] for clips in ridge.chunks(pool)), probe.mean, len(pool))
    centre, distances = np.zeros(width, np.float32), []  # LIMIT moves the centre off 0
    for clips in ridge.chunks(pool):
        centre += (vectors := probe.standardise(means[clips])).sum(0) / len(pool)
        distances.append(np.linalg.norm(vectors, axis=1))
    probe.usual = np.array([np.percentile(np.concatenate(distances), USUAL), np.median(source.lengths[pool])])
    probe.speaker_shares = _speaker_shares(probe, means, fold.speakers(pool, None))

    def read(clips: np.ndarray, columns: slice) -> np.ndarray:
        return np.asarray(probe.standardise(means[pool[clips], columns], columns) - centre[columns])

    fitted = ridge.fit_in_parts(read, width, fold.targets[pool], fold.groups[pool], AXES)

    # The penalty whose held-out scores agree best with the targets. The blend sets their scale.
    on_dev = tuned and len(dev) > 0
    scores = probe.standardise(means[dev]) @ fitted.weights if on_dev else fitted.held_out
    targets = fold.targets[dev if on_dev else pool]
    sizes = np.sqrt((scores**2).mean((1, 2))) + 1e-6
    best = int(((scores * (targets - targets.mean(0))).sum((1, 2)) / sizes).argmax())
    probe.weights = np.asarray(fitted.weights[best] / sizes[best], np.float32)

    if max_steps and len(fitted.spread):
        typical = np.sqrt(fitted.spread.mean() / len(pool) * width) / AXES_SIZE
        probe.axes = np.asarray(fitted.axes / probe.scale[:, None] / typical, np.float32)
        probe.max_steps = np.array(max_steps)
    else:
        steps = (np.concatenate(source.read(clips)) for clips in ridge.chunks(pool, 256))
        probe.step_scale = _deviation(steps, probe.mean, source.lengths[pool].sum())
    return probe, pool, fitted.held_out[best] / sizes[best]


def _speaker_shares(probe: Probe, means: np.ndarray, speakers: list[Speaker]) -> np.ndarray:
    """Less the share that chance gives. Standardised, each feature's variance is one over the width."""
    width, count = len(probe.mean), sum(len(speaker.clips) for speaker in speakers)
    squares = np.zeros(width, np.float32)
    for speaker in speakers:
        total = sum(probe.standardise(means[clips]).sum(0) for clips in ridge.chunks(speaker.clips))
        squares += np.square(total) * width / len(speaker.clips)
    return np.clip((squares - len(speakers)) / max(count - len(speakers), 1), 0, 1)


def mean_steps(source: FeatureSource) -> np.ndarray:
    means = np.empty((len(source.lengths), source.width), np.float16 if source.half else np.float32)
    for clips, steps in source.blocks():
        means[clips] = _clip_means(source, clips, steps)
    return means


def _clip_means(source: FeatureSource, clips: slice, steps: np.ndarray) -> np.ndarray:
    """In the features' own precision, which halves the memory that a large corpus takes."""
    return _means(steps, source.lengths[clips]).astype(np.float16 if source.half else np.float32)


def _deviation(blocks: Iterable[np.ndarray], mean: np.ndarray, count: int) -> np.ndarray:
    """A feature that is constant in training is switched off."""
    variance = sum((np.square(block - mean, dtype=float).sum(0) for block in blocks), np.zeros(len(mean))) / count
    return np.where(
        variance > 1e-12 * np.maximum(np.square(mean, dtype=float), 1e-12), np.sqrt(variance), np.inf
    ).astype(np.float32)
