"""The labels that are most likely wrong. Only test clips are judged, each by a model that never trained on it."""

import numpy as np

from emofuse.evaluation.scores import Evaluation
from emofuse.tasks import Multilabel, Regression

FAR_OUTSIDE = 1.5  # half-widths of the 90% interval, which normal errors exceed for one clip in 70


def ranked(model: Evaluation, absent: np.ndarray) -> np.ndarray:
    """Places among the scored clips, the most doubtful first. A clip with no input is no evidence."""
    task, targets = model.labels.task, model.labels.targets
    if isinstance(task, Regression):
        doubt = (np.abs(model.values - targets) / np.maximum(model.rules, 1e-12)).max(1) - FAR_OUTSIDE
    elif isinstance(task, Multilabel):
        pairs = zip(model.values.T, targets.T, strict=False)  # classes that only test clips have come last
        doubt = np.max([margins(np.stack([1 - p, p], 1), np.stack([1 - y, y], 1)) for p, y in pairs], 0)
    else:
        doubt = margins(model.values, targets[:, : model.values.shape[1]])
    doubtful = np.flatnonzero((doubt > 0) & ~absent)
    return doubtful[np.argsort(-doubt[doubtful], kind="stable")]


def margins(probabilities: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """By how much another class is likelier than the label, where the model is confident of that class, and else 0.

    As in confident learning (Northcutt et al., 2021), confident is at or above the mean probability that a class
    gets on its own clips. A label that the model was never taught is not doubted.
    """
    clips, own = targets.sum(0), (probabilities * targets).sum(1)
    thresholds = np.where(clips > 0, (probabilities * targets).sum(0) / np.maximum(clips, 1), 1)
    rival = np.where((probabilities >= thresholds) & (targets == 0), probabilities, 0).max(1)
    return np.where(targets.any(1), np.maximum(rival - own, 0), 0)
