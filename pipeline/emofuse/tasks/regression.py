"""One number for each clip, such as sentiment, or several, such as valence and arousal."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from emofuse.corpus.targets import join_values, split_values
from emofuse.tasks import sentiment
from emofuse.tasks.base import Task, group_sums

if TYPE_CHECKING:
    import torch

COVERAGE = 0.9  # of the interval around each prediction
MOMENTS = 7  # the sums at the start of a tally


@dataclass(frozen=True)
class Regression(Task):
    """Models learn standardised targets. A rule is the half-width of each target's interval."""

    name = "regression"
    default_metric = "mae"
    is_sentiment: bool = False
    means: tuple[float, ...] = (0,)
    deviations: tuple[float, ...] = (1,)

    @classmethod
    def of(cls, labels: Sequence[str]) -> Self:
        task = cls(tuple(split_values(labels[0])))
        return replace(task, is_sentiment=sentiment.fits(task.targets(labels)))

    def record(self) -> dict[str, Any]:
        return super().record() | {"sentiment": self.is_sentiment, "means": self.means, "deviations": self.deviations}

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Self:
        return cls(tuple(record["outputs"]), record["sentiment"], tuple(record["means"]), tuple(record["deviations"]))

    def targets(self, labels: Sequence[str]) -> np.ndarray:
        values = (split_values(label) if label else {} for label in labels)
        return np.array([[own.get(name, np.nan) for name in self.outputs] for own in values])

    def scaled_to(self, targets: np.ndarray) -> Self:
        deviations = np.where(np.ptp(targets, 0) > 0, targets.std(0), 1)
        return replace(self, means=tuple(targets.mean(0).tolist()), deviations=tuple(deviations.tolist()))

    def encode(self, targets: np.ndarray) -> np.ndarray:
        return ((targets - self.means) / self.deviations).astype(np.float32)

    def decode(self, predictions: np.ndarray) -> np.ndarray:
        return predictions * self.deviations + self.means

    def baseline(self, targets: np.ndarray) -> np.ndarray:
        return targets.mean(0, float)

    def activate(self, logits: np.ndarray) -> np.ndarray:
        return logits

    def loss(self, logits: np.ndarray, targets: np.ndarray) -> float:
        return float(((logits - targets) ** 2).sum() / 2)

    def torch_loss(self, logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        return (logits - targets).square().sum() / 2

    def plain_rule(self) -> np.ndarray:
        return np.full(len(self.outputs), np.nan)

    def fit_rule(self, predictions: np.ndarray, targets: np.ndarray, training: np.ndarray, metric: str) -> np.ndarray:
        """Split conformal prediction: a quantile of the dev clips' errors."""
        errors = np.sort(np.abs(predictions - targets), 0)
        return errors[min(math.ceil(COVERAGE * (len(errors) + 1)), len(errors)) - 1]

    def decide(self, predictions: np.ndarray, rules: np.ndarray) -> np.ndarray:
        return predictions

    def answers(self, decisions: np.ndarray) -> list[str]:
        rounded = ([float(f"{value:.6g}") for value in values] for values in decisions.tolist())
        return [join_values(dict(zip(self.outputs, values, strict=True))) for values in rounded]

    def columns(self, predictions: np.ndarray, rules: np.ndarray) -> dict[str, np.ndarray]:
        edges = zip(self.outputs, (predictions - rules).T, predictions.T, (predictions + rules).T, strict=True)
        return {
            title: values
            for name, low, value, high in edges
            for title, values in ((f"predicted({name})", value), (f"low({name})", low), (f"high({name})", high))
        }

    def tally(self, targets: np.ndarray, decisions: np.ndarray, groups: np.ndarray) -> np.ndarray:
        y, p = targets, decisions.astype(float)
        terms = [np.ones_like(y), y, p, y * y, p * p, y * p, np.abs(y - p)]
        return group_sums(np.stack(terms + (sentiment.counts(y, p) if self.is_sentiment else []), 1), groups)

    def by_output(self, tallies: np.ndarray) -> dict[str, np.ndarray]:
        """Pearson's correlation and Lin's concordance. Both are 0 for a constant."""
        clips, *sums = np.moveaxis(tallies[..., :MOMENTS, :], -2, 0)
        y, p, yy, pp, yp, error = (total / np.maximum(clips, 1) for total in sums)
        y_variance, p_variance = (np.where(s - m * m > 1e-12 * s, s - m * m, 0) for s, m in ((yy, y), (pp, p)))
        covariance = np.where(y_variance * p_variance > 0, yp - y * p, 0)
        return {
            "mae": error,
            "corr": covariance / np.maximum(np.sqrt(y_variance * p_variance), 1e-300),
            "ccc": 2 * covariance / np.maximum(y_variance + p_variance + (y - p) ** 2, 1e-300),
            "clips": clips.astype(int),
        }

    def metrics(self, tallies: np.ndarray) -> dict[str, np.ndarray]:
        """Means over the targets."""
        scores = {name: values.mean(-1) for name, values in self.by_output(tallies).items() if name != "clips"}
        return scores | (sentiment.metrics(tallies[..., MOMENTS:, 0]) if self.is_sentiment else {})

    def diagnostics(self, targets: np.ndarray, predictions: np.ndarray, rules: np.ndarray) -> dict[str, float]:
        covered = np.where(np.isnan(rules), np.nan, np.abs(predictions - targets) <= rules)
        return {"coverage": float(covered.mean())}
