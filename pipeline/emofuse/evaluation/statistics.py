"""Intervals and paired tests for any metric. Clips of one speaker or dialogue err together, so whole groups count.

A standard error comes from the jackknife, which leaves out each group in turn, and is read against Student's t.
An interval and its p value share both, so they always agree.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, ndtri, stdtr, stdtrit

from emofuse.tasks.base import Task

LEVEL = 0.05
BLOCKS = 200
Metric = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Tallies:
    """A system's tallies by group, and by random blocks of clips.

    A few groups can agree by luck, so the blocks give a least error: that of independent clips.
    """

    groups: np.ndarray
    blocks: np.ndarray
    sizes: np.ndarray

    @classmethod
    def of(cls, task: Task, targets: np.ndarray, decisions: np.ndarray, groups: np.ndarray) -> Tallies:
        numbers = np.unique(groups, return_inverse=True)[1]
        blocks = np.random.default_rng(0).permutation(len(groups)) % BLOCKS
        return cls(
            task.tally(targets, decisions, numbers), task.tally(targets, decisions, blocks), np.bincount(numbers)
        )

    @property
    def total(self) -> np.ndarray:
        return self.groups.sum(0)

    @property
    def freedom(self) -> float:
        """Degrees of freedom. Groups of unequal size count as fewer (Kish's effective number)."""
        return max(float(self.sizes.sum() ** 2 / (self.sizes**2).sum()) - 1, 1)

    def left_out(self, metric: Metric) -> np.ndarray:
        """The metric without each group, followed by the metric without each block."""
        return metric(self.total - np.concatenate([self.groups, self.blocks]))

    def variance(self, left_out: np.ndarray) -> float:
        return max(float((len(part) - 1) * part.var()) for part in np.split(left_out, [len(self.groups)]))


class Estimate(NamedTuple):
    """A value with its standard error."""

    value: float
    error: float
    freedom: float

    def interval(self, level: float = LEVEL) -> tuple[float, float]:
        margin = -float(stdtrit(self.freedom, level / 2)) * self.error
        return self.value - margin, self.value + margin

    @property
    def p(self) -> float:
        """Two-sided, against a value of zero."""
        return float(2 * stdtr(self.freedom, -abs(self.value) / max(self.error, 1e-12)))


class Test(NamedTuple):
    """A gain over a base. It has no interval and no p where all clips are of one group."""

    gain: float
    low: float | None = None
    high: float | None = None
    p: float | None = None

    @property
    def significant(self) -> bool:
        return self.p is not None and self.p < LEVEL


def interval(metric: Metric, tallies: Tallies, proportion: bool) -> tuple[float, float] | None:
    """A 95% interval, or None for a single group, which says nothing of how groups differ.

    A proportion gets that of Korn and Graubard (1998): Clopper and Pearson's, on the effective number of clips.
    """
    if len(tallies.groups) < 2:
        return None
    value, variance = float(metric(tallies.total)), tallies.variance(tallies.left_out(metric))
    if not proportion:
        return Estimate(value, variance**0.5, tallies.freedom).interval()
    clips = float(tallies.sizes.sum())
    clips = min(value * (1 - value) / variance, clips) if variance and 0 < value < 1 else clips
    clips *= float(ndtri(LEVEL / 2) / stdtrit(tallies.freedom, LEVEL / 2)) ** 2
    right, wrong = value * clips, (1 - value) * clips
    low = betaincinv(right, wrong + 1, LEVEL / 2) if right > 0 else 0
    return float(low), float(betaincinv(right + 1, wrong, 1 - LEVEL / 2) if wrong > 0 else 1)


def gain(metric: Metric, tallies: Tallies, base: Tallies, proportion: bool) -> Estimate:
    """The paired difference of two systems on the same clips. Its error is infinite for a single group."""
    value = float(metric(tallies.total) - metric(base.total))
    if len(tallies.groups) < 2:
        return Estimate(value, np.inf, 1)
    variance = tallies.variance(tallies.left_out(metric) - base.left_out(metric))
    # As if one more clip had differed (Agresti and Min, 2005): two systems that never did still might.
    return Estimate(value, (variance + proportion / float(tallies.sizes.sum()) ** 2) ** 0.5, tallies.freedom)


def tests(gains: list[Estimate], limit: float = np.inf) -> list[Test]:
    """Holm's correction for the number of comparisons. Each interval is widened as its p is raised, up to `limit`."""
    raw = np.array([max(estimate.p, 1e-300) for estimate in gains])
    order = np.argsort(raw)
    corrected = np.empty(len(raw))
    corrected[order] = np.maximum.accumulate(raw[order] * np.arange(len(raw), 0, -1))
    results = []
    for estimate, before, after in zip(gains, raw.tolist(), corrected.tolist(), strict=True):
        if np.isinf(estimate.error):
            results.append(Test(estimate.value))
        else:
            low, high = estimate.interval(LEVEL * before / after)
            results.append(Test(estimate.value, max(low, -limit), min(high, limit), min(after, 1.0)))
    return results
