"""One class for each clip."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from emofuse.tasks import classes
from emofuse.tasks.base import Task

if TYPE_CHECKING:
    import torch

BALANCING = (0, 0.25, 0.5, 0.75, 1)  # powers of the class shares, by which probabilities may be divided
IMBALANCED = 4  # the largest class over the smallest, from which weighted F1 gains by some balancing
WEIGHTED_F1_POWER = 0.25


@dataclass(frozen=True)
class Classification(Task):
    """A rule weighs each class's probability, and the decision is the class with the most."""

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
        return np.exp(_log_softmax(logits))

    def loss(self, logits: np.ndarray, targets: np.ndarray) -> float:
        return float(-(_log_softmax(logits) * targets).sum())

    def torch_loss(self, logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        return -(logits.log_softmax(1) * targets).sum()

    def plain_rule(self) -> np.ndarray:
        return np.ones(len(self.outputs))

    def fit_rule(self, predictions: np.ndarray, targets: np.ndarray, training: np.ndarray, metric: str) -> np.ndarray:
        """Dividing by the class shares is the best rule for UAR. For macro F1, the dev clips say how far to go."""
        shares = np.exp(self.baseline(training))
        imbalanced = shares.max() >= IMBALANCED * shares[training.any(0)].min()
        powers = {"macro_f1": BALANCING, "uar": (1,), "weighted_f1": (WEIGHTED_F1_POWER * imbalanced,)}
        rules = [np.where(training.any(0), shares**-power, 1) for power in powers.get(metric, (0,))]
        return max(rules, key=lambda rule: self.score(targets, predictions * rule)[metric])

    def decide(self, predictions: np.ndarray, rules: np.ndarray) -> np.ndarray:
        return predictions * rules

    def answers(self, decisions: np.ndarray) -> list[str]:
        return [self.outputs[number] for number in decisions.argmax(1)]

    def tally(self, targets: np.ndarray, decisions: np.ndarray, groups: np.ndarray) -> np.ndarray:
        count, truth, answers = len(self.outputs), targets.argmax(1), decisions.argmax(1)
        first = groups * count
        cells = ((first + truth)[truth == answers], first + truth, first + answers)
        size = first.max(initial=0) + count
        return np.stack([np.bincount(cell, minlength=size).reshape(-1, count) for cell in cells], 1)

    def metrics(self, tallies: np.ndarray) -> dict[str, np.ndarray]:
        scores = classes.by_class(tallies)
        return classes.f1_scores(tallies) | {
            "accuracy": classes.average(scores["recall"], scores["clips"]),
            "uar": classes.average(scores["recall"], scores["clips"] > 0),
        }

    def by_output(self, tallies: np.ndarray) -> dict[str, np.ndarray]:
        return classes.by_class(tallies)

    def reliability(self, targets: np.ndarray, predictions: np.ndarray) -> list[tuple[int, float, float]]:
        return classes.reliability(predictions.max(1), predictions.argmax(1) == targets.argmax(1))

    def diagnostics(self, targets: np.ndarray, predictions: np.ndarray, rules: np.ndarray) -> dict[str, float]:
        scores = classes.by_class(self.tally(targets, predictions * rules, np.zeros(len(targets), int))[0])
        return {
            "precision": float(classes.average(scores["precision"], scores["clips"])),
            "calibration_error": classes.calibration_error(self.reliability(targets, predictions)),
        }


def _log_softmax(logits: np.ndarray) -> np.ndarray:
    """SciPy's takes a tenth of a prediction's time to import."""
    shifted = logits - logits.max(-1, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(-1, keepdims=True)))


def confusion(targets: np.ndarray, decisions: np.ndarray) -> np.ndarray:
    """Rows are true classes and columns answers."""
    count = targets.shape[1]
    cells = targets.argmax(1) * count + decisions.argmax(1)
    return np.bincount(cells, minlength=count * count).reshape(count, count)
