"""Scores from tallies, which add up, so that a bootstrap can sum them and never touch clips."""

import numpy as np

CALIBRATION_BINS = 10


def confusion(truth: np.ndarray, answers: np.ndarray, classes: int) -> np.ndarray:
    """Rows are true classes and columns answers."""
    return np.bincount(truth * classes + answers, minlength=classes * classes).reshape(classes, classes)


def tally(truth: np.ndarray, answers: np.ndarray, classes: int, groups: np.ndarray | None = None) -> np.ndarray:
    """Counts by class of right answers, true labels and answers given: (3, classes), or one of those per group."""
    first = np.zeros_like(truth) if groups is None else groups * classes
    size = first.max(initial=0) + classes
    cells = ((first + truth)[truth == answers], first + truth, first + answers)
    counts = np.stack([np.bincount(cell, minlength=size).reshape(-1, classes) for cell in cells], 1)
    return counts[0] if groups is None else counts


def by_class(tallies: np.ndarray) -> dict[str, np.ndarray]:
    """Works on a stack of tallies too. A ratio with nothing under it is 0."""
    right, support, answered = np.moveaxis(tallies, -2, 0)
    return {
        "precision": right / np.maximum(answered, 1),
        "recall": right / np.maximum(support, 1),
        "f1": 2 * right / np.maximum(support + answered, 1),
        "clips": support,
    }


def weighted(tallies: np.ndarray, score: str = "f1") -> np.ndarray:
    """Weighted recall is accuracy."""
    scores = by_class(tallies)
    return np.asarray((scores[score] * scores["clips"]).sum(-1) / np.maximum(scores["clips"].sum(-1), 1))


def weighted_f1(truth: np.ndarray, probabilities: np.ndarray) -> float:
    classes = max(probabilities.shape[1], int(truth.max(initial=0)) + 1)
    return float(weighted(tally(truth, probabilities.argmax(1), classes)))


def summary(tallies: np.ndarray) -> dict[str, float]:
    return {
        "weighted_f1": float(weighted(tallies)),
        "macro_f1": float(by_class(tallies)["f1"][tallies.any(0)].mean()),
        "accuracy": float(weighted(tallies, "recall")),
    }


def reliability(truth: np.ndarray, probabilities: np.ndarray) -> list[tuple[int, float, float]]:
    """For each tenth of confidence that has clips: their number, mean confidence and accuracy."""
    confidence, right = probabilities.max(1), probabilities.argmax(1) == truth
    bins = np.minimum((confidence * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    return [
        (int((bins == b).sum()), float(confidence[bins == b].mean()), float(right[bins == b].mean()))
        for b in np.unique(bins)
    ]


def calibration_error(truth: np.ndarray, probabilities: np.ndarray) -> float:
    """The expected calibration error of the top class."""
    return sum(clips * abs(sure - right) for clips, sure, right in reliability(truth, probabilities)) / len(truth)
