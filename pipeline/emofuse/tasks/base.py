"""The interface of a task."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import scipy  # loads each submodule at its first use, so that predicting starts without them

from emofuse.errors import UserError, suggest

if TYPE_CHECKING:
    import torch

TEMPERATURE_PENALTY = 20  # holds a temperature near 1 where dev clips are few


@dataclass(frozen=True)
class Task(ABC):
    """Targets, logits, predictions and decisions are arrays of (clips, outputs).

    Every loss is a negative log-likelihood whose gradient in the logits is `activate(logits) - targets`.
    A rule has a number for each output, by which predictions become decisions, and is fitted on dev clips.
    """

    name: ClassVar[str]
    default_metric: ClassVar[str]
    outputs: tuple[str, ...]

    @classmethod
    @abstractmethod
    def of(cls, labels: Sequence[str]) -> Self:
        """The task that these training labels pose."""

    def record(self) -> dict[str, Any]:
        """What a saved model keeps of the task."""
        return {"name": self.name, "outputs": list(self.outputs)}

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Self:
        return cls(tuple(record["outputs"]))

    def covering(self, labels: Sequence[str]) -> Self:
        """This task with any further outputs that it takes to score these labels."""
        return self

    @abstractmethod
    def targets(self, labels: Sequence[str]) -> np.ndarray:
        """NaN for an empty label."""

    def scaled_to(self, targets: np.ndarray) -> Self:
        """This task in the units that suit these training targets. `encode` goes to those units, and `decode` back."""
        return self

    def encode(self, targets: np.ndarray) -> np.ndarray:
        return targets

    def decode(self, predictions: np.ndarray) -> np.ndarray:
        return predictions

    @abstractmethod
    def baseline(self, targets: np.ndarray) -> np.ndarray:
        """The logits of the best answer that ignores the input."""

    @abstractmethod
    def activate(self, logits: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def loss(self, logits: np.ndarray, targets: np.ndarray) -> float:
        """Summed over the clips."""

    @abstractmethod
    def torch_loss(self, logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor: ...

    def temperature(self, logits: np.ndarray, targets: np.ndarray) -> float:
        """What held-out logits are best divided by."""

        def loss(log_value: float) -> float:
            return self.loss(logits.astype(float) / np.exp(log_value), targets) + TEMPERATURE_PENALTY * log_value**2

        return float(np.exp(scipy.optimize.minimize_scalar(loss, bounds=(-3, 3), method="bounded").x))

    @abstractmethod
    def plain_rule(self) -> np.ndarray:
        """The rule of a model that has no dev clips."""

    @abstractmethod
    def fit_rule(self, predictions: np.ndarray, targets: np.ndarray, training: np.ndarray, metric: str) -> np.ndarray:
        """From the dev clips' predictions and targets, and the `training` clips' targets."""

    @abstractmethod
    def decide(self, predictions: np.ndarray, rules: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def answers(self, decisions: np.ndarray) -> list[str]:
        """Decisions in the form of labels."""

    def columns(self, predictions: np.ndarray, rules: np.ndarray) -> dict[str, np.ndarray]:
        """What a table shows beside each answer."""
        return {f"p({name})": values for name, values in zip(self.outputs, predictions.T, strict=True)}

    @abstractmethod
    def tally(self, targets: np.ndarray, decisions: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """Sums for each group of clips, along the first axis, from which every metric follows. They add up."""

    @abstractmethod
    def metrics(self, tallies: np.ndarray) -> dict[str, np.ndarray]:
        """The metrics of one tally, or of each in a stack."""

    @abstractmethod
    def by_output(self, tallies: np.ndarray) -> dict[str, np.ndarray]:
        """The scores of each class or target."""

    def reliability(self, targets: np.ndarray, predictions: np.ndarray) -> list[tuple[int, float, float]]:
        """The bins of a reliability diagram, where predictions are probabilities."""
        return []

    @abstractmethod
    def diagnostics(self, targets: np.ndarray, predictions: np.ndarray, rules: np.ndarray) -> dict[str, float]:
        """Further figures for scores.csv."""

    def score(self, targets: np.ndarray, decisions: np.ndarray) -> dict[str, float]:
        tally = self.tally(targets, decisions, np.zeros(len(targets), int))[0]
        return {name: float(value) for name, value in self.metrics(tally).items()}

    def metric(self, wanted: str) -> str:
        """The name of the metric that the param `metric` asks for."""
        known = self.score(*np.ones((2, 1, len(self.outputs))))
        if wanted != "auto" and wanted not in known:
            raise UserError(f"params.yaml: metric can't be '{wanted}' for these labels. {suggest(wanted, known)}")
        return self.default_metric if wanted == "auto" else wanted


def group_sums(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Sum (clips, ...) into (groups, ...)."""
    sums = [np.bincount(groups, column) for column in values.reshape(len(values), -1).T]
    return np.stack(sums, 1).reshape(-1, *values.shape[1:])
