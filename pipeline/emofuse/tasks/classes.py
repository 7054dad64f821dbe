"""Scores from tallies of (3, classes): the counts of right answers, of true labels and of answers given."""

import numpy as np

CALIBRATION_BINS = 10


def by_class(tallies: np.ndarray) -> dict[str, np.ndarray]:
    """A ratio whose denominator is 0 counts as 0."""
    right, support, answered = np.moveaxis(tallies, -2, 0)
    return {
        "precision": right / np.maximum(answered, 1),
        "recall": right / np.maximum(support, 1),
        "f1": 2 * right / np.maximum(support + answered, 1),
        "clips": support.astype(int),
    }


def average(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.asarray((values * weights).sum(-1) / np.maximum(weights.sum(-1), 1))


def f1_scores(tallies: np.ndarray) -> dict[str, np.ndarray]:
    """A class that is neither a label nor an answer has no part in the macro average."""
    scores = by_class(tallies)
    return {
        "weighted_f1": average(scores["f1"], scores["clips"]),
        "macro_f1": average(scores["f1"], tallies.sum(-2) > 0),
    }


def reliability(confidence: np.ndarray, right: np.ndarray) -> list[tuple[int, float, float]]:
    """For each tenth of confidence that has answers: their number, mean confidence and accuracy."""
    bins = np.minimum((confidence * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    return [
        (int((bins == b).sum()), float(confidence[bins == b].mean()), float(right[bins == b].mean()))
        for b in np.unique(bins)
    ]


def calibration_error(bins: list[tuple[int, float, float]]) -> float:
    """The expected calibration error."""
    return float(np.average([abs(confidence - right) for _, confidence, right in bins], weights=[b[0] for b in bins]))
