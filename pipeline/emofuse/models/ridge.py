"""Ridge regression onto the targets, with exact leave-one-group-out predictions for every penalty at once."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import scipy  # loads each submodule at its first use, so that predicting starts without them

PENALTIES = np.array([0.03, 0.1, 0.3, 1, 3, 10, 30], np.float32)  # for vectors of about unit length
CHUNK = 2048  # clips in memory at a time
WIDEST, PART = 4096, 2048  # wider vectors are fitted in parts of about this width
Reader = Callable[[np.ndarray], np.ndarray]


@dataclass
class Ridge:
    """`axes` (width, rank) are the principal axes, largest first, and `spread` their sums of squares."""

    axes: np.ndarray
    spread: np.ndarray
    weights: np.ndarray  # (penalties, width, outputs)
    held_out: np.ndarray  # (penalties, clips, outputs), less the mean target of the other groups


def chunks(positions: np.ndarray, size: int = CHUNK) -> Iterator[np.ndarray]:
    return (positions[first : first + size] for first in range(0, len(positions), size))


def parts(width: int) -> list[slice]:
    starts = range(0, width - PART // 2 + 1, PART) if width > WIDEST else [0]
    return [slice(*edges) for edges in pairwise([*starts, width])]


def fit_in_parts(
    read: Callable[[np.ndarray, slice], np.ndarray], width: int, targets: np.ndarray, groups: np.ndarray, most_axes: int
) -> Ridge:
    """The sum of a fit to each part of the columns, such as an encoder's layers.

    It holds better on new speakers than one fit to them all, and its cost grows with the width and not with its cube.
    """
    columns = parts(width)
    fits, scales = [], [np.float32(width / (own.stop - own.start)) ** 0.5 for own in columns]  # to unit length
    for own, scale in zip(columns, scales, strict=True):
        fitted = fit(lambda clips, own=own, scale=scale: read(clips, own) * scale, targets, groups)  # type: ignore[misc]
        fits.append(replace(fitted, axes=fitted.axes[:, :most_axes].copy(), weights=fitted.weights * scale))

    def project(clips: np.ndarray) -> np.ndarray:
        return np.hstack([read(clips, own) @ fitted.axes for own, fitted in zip(columns, fits, strict=True)])

    rotation, spread = (
        _principal_axes(project, len(targets)) if any(f.axes.size for f in fits) else (np.zeros((0, 0)), np.zeros(0))
    )
    axes = scipy.linalg.block_diag(*(fitted.axes for fitted in fits)) @ rotation[:, :most_axes]
    weights, held_out = np.concatenate([f.weights for f in fits], 1), np.sum([f.held_out for f in fits], 0)
    return Ridge(axes, spread[:most_axes], weights, held_out)


def fit(read: Reader, targets: np.ndarray, groups: np.ndarray) -> Ridge:
    """`read` gives centred vectors by position, so that a large corpus is never whole in single precision."""
    count, targets = len(targets), targets - targets.mean(0)
    axes, spread = _principal_axes(read, count)
    moments = axes.T @ sum(read(clips).T @ targets[clips] for clips in chunks(np.arange(count)))
    # The intercept is one more axis, which is never penalised.
    gram = np.pad(spread + PENALTIES[:, None], ((0, 0), (0, 1)), constant_values=count)
    coefficients = np.pad(moments, ((0, 1), (0, 0))) / gram[:, :, None]

    def project(clips: np.ndarray) -> np.ndarray:
        return np.pad(read(clips) @ axes, ((0, 0), (0, 1)), constant_values=1)

    held_out = np.zeros((len(PENALTIES), *targets.shape), np.float32)
    for members in _by_size(groups):
        leave_out = _without_small_groups if members.shape[1] <= gram.shape[1] else _without_large_groups
        others = -targets[members].sum(1, keepdims=True) / (count - members.shape[1])
        held_out[:, members] = leave_out(project, members, targets, gram, coefficients) - others
    return Ridge(axes, spread, axes @ coefficients[:, :-1], held_out)


def _without_small_groups(
    project: Reader, members: np.ndarray, targets: np.ndarray, gram: np.ndarray, coefficients: np.ndarray
) -> np.ndarray:
    """The hat matrix's block for a group turns its residuals into those of a fit that never saw it."""
    vectors, own = project(members.ravel()).reshape(*members.shape, -1), targets[members]
    identity = np.eye(members.shape[1])
    return np.stack(
        [
            own - np.linalg.solve(identity - (vectors / diagonal) @ vectors.mT, own - vectors @ weights)
            for diagonal, weights in zip(gram, coefficients, strict=True)
        ]
    )


def _without_large_groups(
    project: Reader, members: np.ndarray, targets: np.ndarray, gram: np.ndarray, coefficients: np.ndarray
) -> np.ndarray:
    """For groups with more clips than there are axes, it is quicker to take their part out of the normal equations."""
    answers = []
    for group in members:
        own_gram, own_moments = np.zeros((gram.shape[1],) * 2), np.zeros(coefficients.shape[1:])
        for clips in chunks(group):
            vectors = project(clips)
            own_gram += vectors.T @ vectors
            own_moments += vectors.T @ targets[clips]
        weights = np.stack(
            [
                scipy.linalg.solve(
                    np.diag(diagonal) - own_gram, diagonal[:, None] * whole - own_moments, assume_a="sym"
                )
                for diagonal, whole in zip(gram, coefficients, strict=True)
            ]
        )
        answers.append(np.concatenate([project(clips) @ weights for clips in chunks(group)], 1))
    return np.stack(answers, 1)


def _principal_axes(read: Reader, count: int) -> tuple[np.ndarray, np.ndarray]:
    """From whichever Gram matrix is smaller."""
    everything = np.arange(count)
    few = count <= read(everything[:1]).shape[1]
    clips = read(everything) if few else np.zeros(0)
    gram = clips @ clips.T if few else sum((part := read(chunk)).T @ part for chunk in chunks(everything))
    # numpy's would work in double precision, at twice the time and memory.
    spread, vectors = scipy.linalg.eigh(gram, driver="evd", overwrite_a=True)
    kept = np.flatnonzero(spread > 1e-4)[::-1]
    return (clips.T @ (vectors[:, kept] / np.sqrt(spread[kept])) if few else vectors[:, kept]), spread[kept]


def _by_size(groups: np.ndarray) -> Iterator[np.ndarray]:
    """Arrays of (groups, size) positions, so that groups of one size are solved together."""
    if len(np.unique(groups)) < 2:  # with a lone group there is no other to learn from
        groups = np.arange(len(groups))
    order = np.argsort(groups, kind="stable")
    by_size = defaultdict(list)
    for members in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1):
        by_size[len(members)].append(members)
    for size, same in by_size.items():
        yield from chunks(np.array(same), max(CHUNK // size, 1))
