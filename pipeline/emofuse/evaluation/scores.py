"""A model's predictions set against the test labels."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from emofuse.corpus.clips import Row
from emofuse.corpus.splits import HELD, TEST, TRAIN
from emofuse.evaluation import skew, statistics
from emofuse.evaluation.statistics import Estimate, Tallies, Test
from emofuse.tasks.base import Task
from emofuse.tasks.metrics import METRICS, Metric
from emofuse.training.predictions import Predictions

NO_INTERVAL = "no interval: all test clips are of one speaker or group"


class Labels:
    """A corpus's labels, and which clips are scored. `task` also has the classes that only test clips have."""

    def __init__(self, rows: list[Row], trained: Task, metric: str = "auto") -> None:
        self.all_rows, self.trained = rows, trained
        self.positions = np.array([position for position, row in enumerate(rows) if TEST in row.roles])
        self.rows = [rows[position] for position in self.positions]
        self.task = trained.covering([row.label for row in self.rows])
        self.metric = trained.metric(metric)
        self.all_targets = self.task.targets([row.label for row in rows])
        self.targets = self.all_targets[self.positions]
        self.groups = np.unique([row.group for row in self.rows], return_inverse=True)[1]

    @property
    def form(self) -> Metric:
        return METRICS[self.metric]

    @property
    def caveats(self) -> list[str]:
        return [] if self.groups.any() else [NO_INTERVAL]

    def measure(self, tallies: np.ndarray) -> np.ndarray:
        return self.task.metrics(tallies)[self.metric]

    def score(self, clips: np.ndarray, decisions: np.ndarray) -> float:
        """The chosen metric on any labelled clips, given by their places in the corpus."""
        return self.task.score(self.all_targets[clips], decisions)[self.metric]

    def tests(self, gains: list[Estimate]) -> list[Test]:
        return statistics.tests(gains, 1 if self.form.proportion else np.inf)

    def majority(self) -> Predictions:
        """What each fold's training clips make likeliest, whatever the input."""
        roles, outputs = np.array([list(row.roles) for row in self.all_rows]), len(self.trained.outputs)
        values = np.zeros((1, len(roles), outputs), np.float32)
        for role in roles.T:
            baseline = self.trained.baseline(self.all_targets[np.isin(role, [TRAIN, HELD]), :outputs])
            values[0, (role == TEST) | np.isnan(self.all_targets[:, 0])] = self.trained.activate(baseline)
        return Predictions.untrained(values, self.trained.plain_rule())


@dataclass
class Evaluation:
    """A model's answer is the mean of its seeds' predictions."""

    labels: Labels
    predictions: Predictions

    @cached_property
    def values(self) -> np.ndarray:
        return np.asarray(self.predictions.values[:, self.labels.positions].mean(0))

    @cached_property
    def rules(self) -> np.ndarray:
        return self.predictions.rules[self.labels.positions]

    @cached_property
    def decisions(self) -> np.ndarray:
        return self.labels.task.decide(self.values, self.rules)

    @cached_property
    def tallies(self) -> Tallies:
        return Tallies.of(self.labels.task, self.labels.targets, self.decisions, self.labels.groups)

    @cached_property
    def summary(self) -> dict[str, float]:
        return {name: float(value) for name, value in self.labels.task.metrics(self.tallies.total).items()}

    @property
    def adapted(self) -> bool:
        return "adapt" in self.predictions.notes

    @property
    def score(self) -> float:
        return self.summary[self.labels.metric]

    def score_on(self, places: np.ndarray) -> float:
        """The chosen metric on some of the scored clips."""
        return self.labels.score(self.labels.positions[places], self.decisions[places])

    def dev_score(self, fold: int | None = None) -> float | None:
        given = self.predictions
        tested = [fold] if fold is not None else list({row.roles.find(TEST) for row in self.labels.rows})
        own = np.flatnonzero(np.isin(given.dev_folds, tested))
        return self.labels.score(given.dev_clips[own], given.dev[own]) if len(own) else None

    @cached_property
    def interval(self) -> tuple[float | None, float | None]:
        form = self.labels.form
        return skew.widened(form, self.score, statistics.interval(self.labels.measure, self.tallies, form.proportion))

    @cached_property
    def details(self) -> dict[str, float | None]:
        labels = self.labels
        decided = (labels.task.decide(seed[labels.positions], self.rules) for seed in self.predictions.values)
        seeds = [labels.score(labels.positions, decisions) for decisions in decided]
        diagnostics = labels.task.diagnostics(labels.targets, self.values, self.rules)
        return {
            **self.summary,
            "low": self.interval[0],
            "high": self.interval[1],
            "seed_mean": float(np.mean(seeds)),
            "seed_spread": float(np.std(seeds, ddof=1)) if len(seeds) > 1 else None,
            f"dev_{labels.metric}": self.dev_score(),
            **{name: None if np.isnan(value) else value for name, value in diagnostics.items()},
        }

    def gain_over(self, base: Evaluation) -> Estimate:
        return statistics.gain(self.labels.measure, self.tallies, base.tallies, self.labels.form.proportion)
