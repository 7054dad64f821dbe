"""Ridge regression onto the classes, with exact leave-one-group-out predictions for every penalty at once."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

PENALTIES = np.array([0.03, 0.1, 0.3, 1, 3, 10, 30], np.float32)  # for rows of about unit length
LARGEST_GROUP = 256  # larger groups are left out in pieces of this size
CHUNK = 2048  # rows in memory at a time
Reader = Callable[[np.ndarray], np.ndarray]


@dataclass
class Ridge:
    """`directions` (width, rank) are the principal axes, largest first, and `spread` their sums of squares."""

    directions: np.ndarray
    spread: np.ndarray
    weights: np.ndarray  # (penalties, width, classes)
    held_out: np.ndarray  # (penalties, rows, classes), less the class shares of the other rows


def chunks(positions: np.ndarray, size: int = CHUNK) -> Iterator[np.ndarray]:
    return (positions[first : first + size] for first in range(0, len(positions), size))


def fit(read: Reader, targets: np.ndarray, groups: np.ndarray) -> Ridge:
    """`read` gives centred rows by position, so that a large corpus is never whole in single precision."""
    count, everything = len(targets), np.arange(len(targets))
    targets = targets - targets.mean(0)
    directions, spread = _principal_axes(read, count)
    moments = directions.T @ sum(read(rows).T @ targets[rows] for rows in chunks(everything))
    shrink = 1 / (spread + PENALTIES[:, None])
    coefficients = shrink[:, :, None] * moments

    held_out = np.zeros((len(PENALTIES), *targets.shape), np.float32)
    for blocks in _blocks(groups):
        size = blocks.shape[1]
        scores = (read(blocks.ravel()) @ directions).reshape(*blocks.shape, -1)
        others = -targets[blocks].sum(1, keepdims=True) / (count - size)
        for place in range(len(PENALTIES)):
            # The hat matrix's block for a group turns its residuals into those of a fit that never saw it.
            hat = (scores * shrink[place]) @ scores.mT + 1 / count
            fitted = (scores.reshape(blocks.size, -1) @ coefficients[place]).reshape(*blocks.shape, -1)
            held_out[place, blocks] = (
                targets[blocks] - np.linalg.solve(np.eye(size) - hat, targets[blocks] - fitted) - others
            )
    return Ridge(directions, spread, directions @ coefficients, held_out)


def _principal_axes(read: Reader, count: int) -> tuple[np.ndarray, np.ndarray]:
    """From whichever Gram matrix is smaller."""
    from scipy.linalg import eigh  # numpy's would work in double precision, at twice the time and memory

    everything = np.arange(count)
    few = count <= read(everything[:1]).shape[1]
    rows = read(everything) if few else np.zeros(0)
    gram = rows @ rows.T if few else sum((part := read(chunk)).T @ part for chunk in chunks(everything))
    spread, vectors = eigh(gram, driver="evd", overwrite_a=True)
    kept = np.flatnonzero(spread > 1e-4)[::-1]
    return (rows.T @ (vectors[:, kept] / np.sqrt(spread[kept])) if few else vectors[:, kept]), spread[kept]


def _blocks(groups: np.ndarray) -> Iterator[np.ndarray]:
    """Arrays of (groups, size) positions, so that groups of one size are solved together."""
    if len(np.unique(groups)) < 3:
        groups = np.arange(len(groups))
    order = np.argsort(groups, kind="stable")
    by_size = defaultdict(list)
    for members in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1):
        for piece in chunks(members, LARGEST_GROUP):
            by_size[len(piece)].append(piece)
    for size, pieces in by_size.items():
        yield from chunks(np.array(pieces), max(CHUNK // size, 1))
