"""Any number of classes for each clip."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import TYPE_CHECKING, Self

import numpy as np
import scipy  # loads each submodule at its first use, so that predicting starts without them

from emofuse.corpus.targets import join_classes, split_classes
from emofuse.tasks import classes
from emofuse.tasks.base import Task, group_sums

if TYPE_CHECKING:
    import torch


@dataclass(frozen=True)
class Multilabel(Task):
    """A rule is the probability from which each class is given."""

    name = "multilabel"
    default_metric = "weighted_f1"

    @classmethod
    def of(cls, labels: Sequence[str]) -> Self:
        return cls(()).covering(labels)

    def covering(self, labels: Sequence[str]) -> Self:
        named = {name for label in set(labels) - {""} for name in split_classes(label)}
        return replace(self, outputs=(*self.outputs, *sorted(named - set(self.outputs))))

    def targets(self, labels: Sequence[str]) -> np.ndarray:
        known = {label: np.isin(self.outputs, split_classes(label)) for label in set(labels)}
        known[""] = np.full(len(self.outputs), np.nan)
        return np.array([known[label] for label in labels], np.float32)

    def baseline(self, targets: np.ndarray) -> np.ndarray:
        return scipy.special.logit((targets.sum(0, float) + 0.5) / (len(targets) + 1))

    def activate(self, logits: np.ndarray) -> np.ndarray:
        return scipy.special.expit(logits)

    def loss(self, logits: np.ndarray, targets: np.ndarray) -> float:
        return float((np.logaddexp(0, logits) - logits * targets).sum())

    def torch_loss(self, logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        return (logits.logaddexp(logits.new_zeros(())) - logits * targets).sum()

    def plain_rule(self) -> np.ndarray:
        return np.full(len(self.outputs), 0.5)

    def fit_rule(self, predictions: np.ndarray, targets: np.ndarray, training: np.ndarray, metric: str) -> np.ndarray:
        """Calibrated probabilities give the best F1 from a threshold of half that F1 (Lipton et al., 2014).

        The F1 is the one that the probabilities themselves expect, since few dev clips may show a rare class.
        """
        ranked = -np.sort(-(predictions.reshape(-1, 1) if metric == "micro_f1" else predictions), 0)
        expected = 2 * ranked.cumsum(0) / (np.arange(1, len(ranked) + 1)[:, None] + ranked.sum(0))
        return np.broadcast_to(np.maximum(expected.max(0) / 2, 0.05), len(self.outputs)).copy()

    def decide(self, predictions: np.ndarray, rules: np.ndarray) -> np.ndarray:
        return predictions > rules

    def answers(self, decisions: np.ndarray) -> list[str]:
        return [join_classes(compress(self.outputs, given)) for given in decisions]

    def tally(self, targets: np.ndarray, decisions: np.ndarray, groups: np.ndarray) -> np.ndarray:
        given = np.pad(decisions, ((0, 0), (0, len(self.outputs) - decisions.shape[1])))
        return group_sums(np.stack([targets * given, targets, given], 1), groups)

    def metrics(self, tallies: np.ndarray) -> dict[str, np.ndarray]:
        pooled = classes.by_class(tallies.sum(-1, keepdims=True))
        return classes.f1_scores(tallies) | {"micro_f1": pooled["f1"][..., 0]}

    def by_output(self, tallies: np.ndarray) -> dict[str, np.ndarray]:
        return classes.by_class(tallies)

    def reliability(self, targets: np.ndarray, predictions: np.ndarray) -> list[tuple[int, float, float]]:
        return classes.reliability(predictions.ravel(), targets[:, : predictions.shape[1]].ravel())

    def diagnostics(self, targets: np.ndarray, predictions: np.ndarray, rules: np.ndarray) -> dict[str, float]:
        return {"calibration_error": classes.calibration_error(self.reliability(targets, predictions))}
