"""A model's answers set against the test labels."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from emofuse.corpus.clips import Row
from emofuse.corpus.splits import HELD, TEST, TRAIN
from emofuse.reporting import statistics
from emofuse.tabular import percent
from emofuse.training import scores
from emofuse.training.results import Result


class Truth:
    """The scored rows. `classes` starts with those that models can answer; any that only test rows have come after."""

    def __init__(self, rows: list[Row], known: list[str]) -> None:
        self.all_rows = rows
        self.positions = np.array([position for position, row in enumerate(rows) if TEST in row.roles])
        self.rows = [rows[position] for position in self.positions]
        self.known = known
        self.classes = known + sorted({row.label for row in self.rows} - set(known))
        numbers = {label: number for number, label in enumerate(self.classes)}
        self.all_labels = np.array([numbers.get(row.label, -1) for row in rows])
        self.labels = self.all_labels[self.positions]
        self.groups = np.unique([row.group for row in self.rows], return_inverse=True)[1]

    def majority(self) -> Result:
        """Each fold's commonest training class, with the class shares as its probabilities."""
        roles = np.array([list(row.roles) for row in self.all_rows])
        shares = np.zeros((1, len(roles), len(self.known)), np.float32)
        for role in roles.T:
            counts = np.bincount(self.all_labels[np.isin(role, [TRAIN, HELD])], minlength=len(self.known))
            shares[0, (role == TEST) | (self.all_labels < 0)] = counts / counts.sum()
        return Result(shares, shares[:, :0], np.zeros(0, int), {"classes": self.known, "curves": []})


@dataclass
class Evaluation:
    """A model's answer is the mean of its seeds' probabilities."""

    truth: Truth
    result: Result

    @cached_property
    def probabilities(self) -> np.ndarray:
        return np.asarray(self.result.probabilities[:, self.truth.positions].mean(0))

    @cached_property
    def answers(self) -> np.ndarray:
        return np.asarray(self.probabilities.argmax(1))

    @cached_property
    def tallies(self) -> np.ndarray:
        return scores.tally(self.truth.labels, self.answers, len(self.truth.classes), self.truth.groups)

    @cached_property
    def summary(self) -> dict[str, float]:
        return scores.summary(self.tallies.sum(0))

    @cached_property
    def details(self) -> dict[str, float | None]:
        result, truth = self.result, self.truth
        seeds = [scores.weighted_f1(truth.labels, seed[truth.positions]) for seed in result.probabilities]
        low, high = statistics.interval(self.tallies)
        return {
            **self.summary,
            "precision": float(scores.weighted(self.tallies.sum(0), "precision")),
            "low": low,
            "high": high,
            "seed_mean": float(np.mean(seeds)),
            "seed_spread": float(np.std(seeds, ddof=1)) if len(seeds) > 1 else None,
            "dev_weighted_f1": scores.weighted_f1(truth.all_labels[result.dev_rows], result.dev.mean(0))
            if len(result.dev_rows)
            else None,
            "calibration_error": scores.calibration_error(truth.labels, self.probabilities),
        }


@dataclass(frozen=True)
class Difference:
    gain: float
    low: float
    high: float
    p: float

    @classmethod
    def between(cls, tallies: np.ndarray, base: np.ndarray) -> "Difference":
        gain = float(scores.weighted(tallies.sum(0)) - scores.weighted(base.sum(0)))
        return cls(gain, *statistics.interval(tallies, base), statistics.paired_p(tallies, base))

    def cells(self, p: float) -> list[str]:
        """The gain, its interval, and `p`, which is this test's after correction."""
        return [
            percent(self.gain, True),
            f"{percent(self.low, True)} to {percent(self.high, True)}",
            f"{p:.3f}" if p >= 0.001 else "<0.001",
        ]


def verdict(models: dict[str, Evaluation], single: list[str]) -> str:
    """Whether fusion beats the best single modality, and how surely."""
    best = max(single, key=lambda name: models[name].summary["weighted_f1"])
    if len(single) == 1:
        return f"Only {best} is in use, so there is nothing to fuse."
    change = Difference.between(models["fusion"].tallies, models[best].tallies)
    gain, interval, p = change.cells(change.p)
    figures = f"{gain} points of weighted F1 (95% interval {interval}; p {p})"
    if change.p < statistics.LEVEL:
        return f"Fusion {'beats' if change.gain > 0 else 'loses to'} the best single modality, {best}: {figures}."
    lead = "ahead of" if change.gain > 0 else "behind" if change.gain < 0 else "level with"
    return f"Fusion is {lead} the best single modality, {best}, but this could be chance: {figures}."
