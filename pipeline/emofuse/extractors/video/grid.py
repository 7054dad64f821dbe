"""Averaging an image's patches on a grid, so that brows, eyes and mouth each keep features of their own."""

import math

import numpy as np


def cell_weights(across: int, grid: int) -> np.ndarray:
    """(cells, patches), for `across` patches a side. Cells overlap where the grid does not divide them.

    The grid is folded down the middle, because expressions are nearly symmetric and lighting is not.
    """
    bands = np.zeros((grid, across), np.float32)
    for number, band in enumerate(bands):
        band[number * across // grid : math.ceil((number + 1) * across / grid)] = 1
    bands /= bands.sum(1, keepdims=True)
    return np.kron(bands, ((bands + bands[::-1]) / 2)[: (grid + 1) // 2])
