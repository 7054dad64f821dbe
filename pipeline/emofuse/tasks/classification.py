"""One class for each clip."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np
from scipy.special import log_softmax, softmax

from emofuse.tasks.base import Task

if TYPE_CHECKING:
    import torch

CALIBRATION_BINS = 10


@dataclass(frozen=True)
class Classification(Task):
    """A tally is (3, classes): the counts of right answers, of true labels and of answers given."""

    name = "classification"
    default_metric = "weighted_f1"

    @classmethod
    def of(cls, labels: Sequence[str]) -> Self:
        return cls(tuple(sorted(set(labels))))

    def covering(self, labels: Sequence[str]) -> Self:
        return replace(self, outputs=(*self.outputs, *sorted(set(labels) - set(self.outputs))))

    def targets(self, labels: Sequence[str]) -> np.ndarray:
        numbers = {label: number for number, label in enumerate(self.outputs)}
        one_hot = np.eye(len(numbers) + 1, len(numbers), dtype=np.float32)
        one_hot[-1] = np.nan
        return one_hot[[numbers.get(label, -1) for label in labels]]

    def baseline(self, targets: np.ndarray) -> np.ndarray:
        counts = targets.sum(0, float) + 0.5
        return np.log(counts / counts.sum())

    def activate(self, logits: np.ndarray) -> np.ndarray:
        return softmax(logits, -1)

    def loss(self, logits: np.ndarray, targets: np.ndarray) -> float:
        return float(-(log_softmax(logits, -1) * targets).sum())

    def torch_loss(self, logits: "torch.Tensor", targets: "torch.Tensor") -> "torch.Tensor":
        return -(logits.log_softmax(1) * targets).sum()

    def answers(self, predictions: np.ndarray) -> list[str]:
        return [self.outputs[number] for number in predictions.argmax(1)]

    def tally(self, targets: np.ndarray, predictions: np.ndarray, groups: np.ndarray) -> np.ndarray:
        classes, truth, answers = len(self.outputs), targets.argmax(1), predictions.argmax(1)
        first = groups * classes
        cells = ((first + truth)[truth == answers], first + truth, first + answers)
        size = first.max(initial=0) + classes
        return np.stack([np.bincount(cell, minlength=size).reshape(-1, classes) for cell in cells], 1)

    def metrics(self, tallies: np.ndarray) -> dict[str, np.ndarray]:
        scores = by_class(tallies)
        return {
            "weighted_f1": _average(scores["f1"], scores["clips"]),
            "macro_f1": _average(scores["f1"], tallies.sum(-2) > 0),
            "accuracy": _average(scores["recall"], scores["clips"]),
            "uar": _average(scores["recall"], scores["clips"] > 0),
        }

    def diagnostics(self, targets: np.ndarray, predictions: np.ndarray) -> dict[str, float]:
        scores = by_class(self.tally(targets, predictions, np.zeros(len(targets), int))[0])
        precision = float(_average(scores["precision"], scores["clips"]))
        return {"precision": precision, "calibration_error": calibration_error(targets, predictions)}


def _average(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.asarray((values * weights).sum(-1) / np.maximum(weights.sum(-1), 1))


def by_class(tallies: np.ndarray) -> dict[str, np.ndarray]:
    """A ratio whose denominator is 0 counts as 0."""
    right, support, answered = np.moveaxis(tallies, -2, 0)
    return {
        "precision": right / np.maximum(answered, 1),
        "recall": right / np.maximum(support, 1),
        "f1": 2 * right / np.maximum(support + answered, 1),
        "clips": support,
    }


def confusion(targets: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    """Rows are true classes and columns answers."""
    classes = targets.shape[1]
    cells = targets.argmax(1) * classes + predictions.argmax(1)
    return np.bincount(cells, minlength=classes * classes).reshape(classes, classes)


def reliability(targets: np.ndarray, probabilities: np.ndarray) -> list[tuple[int, float, float]]:
    """For each tenth of confidence that has clips: their number, mean confidence and accuracy."""
    confidence, right = probabilities.max(1), probabilities.argmax(1) == targets.argmax(1)
    bins = np.minimum((confidence * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    return [
        (int((bins == b).sum()), float(confidence[bins == b].mean()), float(right[bins == b].mean()))
        for b in np.unique(bins)
    ]


def calibration_error(targets: np.ndarray, probabilities: np.ndarray) -> float:
    """The expected calibration error of the top class."""
    bins = reliability(targets, probabilities)
    return sum(clips * abs(confidence - accuracy) for clips, confidence, accuracy in bins) / len(targets)
