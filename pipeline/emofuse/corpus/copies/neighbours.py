"""The pairs of fingerprints that are most alike, in O(n log n) time, through random projection trees."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

TREES, LEAF = 12, 512
NEIGHBOURS = 4  # of each clip


class Nearness(NamedTuple):
    """The least cosine between two fingerprints, and by how much their lengths may differ: seconds, plus a share."""

    cosine: float
    seconds: float
    share: float


def pairs(vectors: np.ndarray, seconds: np.ndarray, near: Nearness) -> list[tuple[int, int]]:
    count, random = len(vectors), np.random.default_rng(0)
    found: list[dict[int, float]] = [{} for _ in range(count)]
    for _ in range(TREES if count > LEAF else 1):
        for leaf in _leaves(vectors, np.arange(count), random):
            cosines, lengths = vectors[leaf] @ vectors[leaf].T, seconds[leaf, None]
            cosines[np.abs(lengths - lengths.T) > near.seconds + near.share * np.minimum(lengths, lengths.T)] = -1
            np.fill_diagonal(cosines, -1)
            nearest = np.argpartition(-cosines, min(NEIGHBOURS, len(leaf) - 1))[:, :NEIGHBOURS]
            best = np.take_along_axis(cosines, nearest, 1)
            for one, rank in np.argwhere(best >= near.cosine):
                found[leaf[one]][int(leaf[nearest[one, rank]])] = best[one, rank]
    nominated = ((one, other) for one, row in enumerate(found) for other in _highest(row))
    return sorted({(min(pair), max(pair)) for pair in nominated})


def _highest(cosines: dict[int, float]) -> list[int]:
    return sorted(cosines, key=lambda other: -cosines[other])[:NEIGHBOURS]


def _leaves(vectors: np.ndarray, members: np.ndarray, random: np.random.Generator) -> Iterator[np.ndarray]:
    """Halve the members along the line between two of them, which is a direction in which they vary."""
    if len(members) <= LEAF:
        yield members
        return
    one, other = vectors[random.choice(members, 2, replace=False)]
    for half in np.array_split(members[np.argsort(vectors[members] @ (one - other), kind="stable")], 2):
        yield from _leaves(vectors, half, random)
