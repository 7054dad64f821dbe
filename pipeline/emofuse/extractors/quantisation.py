"""A linear layer's weights in 8-bit integers."""

from typing import NamedTuple

import numpy as np

WEIGHT_STEPS = 63  # AVX2 adds pairs of byte products in 16 bits, which 7-bit weights can't overflow


class Quantised(NamedTuple):
    """The layer is `(inputs * gain + shift) @ steps.T * scales + offset`."""

    gain: np.ndarray
    shift: np.ndarray
    steps: np.ndarray
    scales: np.ndarray
    offset: np.ndarray


def quantise_weights(weight: np.ndarray, bias: np.ndarray | float, sample: np.ndarray) -> Quantised:
    """A few channels of a transformer run far above the rest, and would use up the steps of a quantised input.

    So each channel is centred, and its range is shared with its weights as in SmoothQuant, both measured on `sample`.
    """
    centre = sample.mean(0)
    ranges = np.abs(sample - centre).max(0)
    balance = np.sqrt((ranges + ranges.mean()) / _peaks(weight, 0).clip(1e-6)).clip(1e-6)
    balanced = weight * balance
    scales = _peaks(balanced, 1).clip(1e-12) / WEIGHT_STEPS
    balanced /= scales[:, None]
    steps = np.rint(balanced, out=balanced).astype(np.int8)
    offset = np.einsum("oi,i->o", weight, centre) + bias  # not BLAS, whose rounding may depend on its threads
    return Quantised(1 / balance, -centre / balance, steps, scales, offset)


def _peaks(values: np.ndarray, axis: int) -> np.ndarray:
    return np.maximum(values.max(axis), -values.min(axis))
