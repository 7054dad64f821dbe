"""Intervals for MAE and correlations, whose estimates are skewed: a few hard speakers make a long tail."""

import numpy as np

from emofuse.tasks.metrics import Metric


def widened(form: Metric, value: float, interval: tuple[float, float] | None) -> tuple[float | None, float | None]:
    """A symmetric interval, joined with the one that its standard error gives on the log scale or on Fisher's z.

    With ten speakers who differ much, a symmetric 95% interval of a correlation holds the true one 91% of the time.
    """
    if interval is None or form.proportion or not form.bounds[0] < value < form.bounds[1]:
        return form.clip(interval)
    margins = np.array(interval) - value
    if np.isinf(form.bounds[1]):
        low, high = value * np.exp(margins / value)
    else:
        low, high = np.tanh(np.arctanh(value) + margins / (1 - value**2))
    return form.clip((min(float(low), interval[0]), max(float(high), interval[1])))
