"""The interface of a task."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from scipy.optimize import minimize_scalar

if TYPE_CHECKING:
    import torch

TEMPERATURE_PENALTY = 20  # holds a temperature near 1 where dev clips are few


@dataclass(frozen=True)
class Task(ABC):
    """Targets, logits and predictions are arrays of (clips, outputs).

    Every loss is a negative log-likelihood whose gradient in the logits is `activate(logits) - targets`.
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

    @abstractmethod
    def baseline(self, targets: np.ndarray) -> np.ndarray:
        """The logits of the best answer that ignores the input."""

    @abstractmethod
    def activate(self, logits: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def loss(self, logits: np.ndarray, targets: np.ndarray) -> float:
        """Summed over the clips."""

    @abstractmethod
    def torch_loss(self, logits: "torch.Tensor", targets: "torch.Tensor") -> "torch.Tensor": ...

    @abstractmethod
    def answers(self, predictions: np.ndarray) -> list[str]:
        """Predictions in the form of labels."""

    @abstractmethod
    def tally(self, targets: np.ndarray, predictions: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """Sums for each group of clips, along the first axis, from which every metric follows. They add up."""

    @abstractmethod
    def metrics(self, tallies: np.ndarray) -> dict[str, np.ndarray]:
        """The metrics of one tally, or of each in a stack."""

    def diagnostics(self, targets: np.ndarray, predictions: np.ndarray) -> dict[str, float]:
        """Further figures for scores.csv."""
        return {}

    def score(self, targets: np.ndarray, predictions: np.ndarray) -> dict[str, float]:
        tally = self.tally(targets, predictions, np.zeros(len(targets), int))[0]
        return {name: float(value) for name, value in self.metrics(tally).items()}

    def temperature(self, logits: np.ndarray, targets: np.ndarray) -> float:
        """What held-out logits are best divided by."""

        def loss(log_value: float) -> float:
            return self.loss(logits.astype(float) / np.exp(log_value), targets) + TEMPERATURE_PENALTY * log_value**2

        return float(np.exp(minimize_scalar(loss, bounds=(-3, 3), method="bounded").x))
