"""Intervals and paired tests on weighted F1. Clips of one speaker or dialogue err together, so groups are resampled."""

import numpy as np
from scipy.special import ndtr, stdtrit

from emofuse.training.scores import weighted

DRAWS = 4000
LEVEL = 0.05
FEWEST_GROUPS = 2


def _kinds(tallies: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Distinct groups and how often each occurs, which keeps resampling quick where every clip is a group."""
    kinds, counts = np.unique(tallies.reshape(len(tallies), -1), axis=0, return_counts=True)
    return kinds.astype(float), counts


def interval(tallies: np.ndarray, base: np.ndarray | None = None) -> tuple[float, float]:
    """A 95% bootstrap interval of the score, or of its gain over `base`, from (groups, 3, classes) tallies.

    The percentiles are widened as Student's t is, since the plain bootstrap is too narrow on a few speakers.
    """
    groups = len(tallies)
    if groups < FEWEST_GROUPS:
        return (0.0, 1.0) if base is None else (-1.0, 1.0)
    both = np.stack([tallies] if base is None else [tallies, base], 1)
    kinds, counts = _kinds(both)
    draws = np.random.default_rng(0).multinomial(groups, counts / groups, DRAWS) @ kinds
    scores = weighted(draws.reshape(DRAWS, *both.shape[1:]))
    tail = ndtr(np.sqrt(groups / (groups - 1)) * stdtrit(groups - 1, LEVEL / 2))
    low, high = np.quantile(scores[:, 0] - scores[:, 1:].sum(1), [tail, 1 - tail])
    return float(low), float(high)


def paired_p(tallies: np.ndarray, base: np.ndarray) -> float:
    """Two-sided permutation test: if two systems are alike, either's answers on a whole group could be the other's."""
    kinds, counts = _kinds(base - tallies)
    swapped = (np.random.default_rng(0).binomial(counts, 0.5, (DRAWS, len(counts))) @ kinds).reshape(
        DRAWS, *base.shape[1:]
    )
    ours, theirs = tallies.sum(0), base.sum(0)
    gaps = np.abs(weighted(ours + swapped) - weighted(theirs - swapped))
    return float((1 + np.sum(gaps >= abs(weighted(ours) - weighted(theirs)) - 1e-12)) / (1 + DRAWS))


def holm(p_values: list[float]) -> list[float]:
    """Correct for the number of comparisons."""
    order = np.argsort(p_values)
    corrected = np.empty(len(order))
    corrected[order] = np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1))
    return [min(float(value), 1.0) for value in corrected]
