"""The axes of the page's charts."""

import math
from typing import NamedTuple, Self

STEPS = 6  # between an axis's ticks, before its ends are rounded outwards


class Axis(NamedTuple):
    name: str
    ticks: list[float]

    @classmethod
    def over(cls, name: str, low: float, high: float, least_step: float = 0) -> Self:
        """At most eight round ticks, from `low` or below to `high` or above."""
        span = max(high - low, STEPS * least_step) if high > low else max(abs(low), 1, STEPS * least_step)
        power = 10.0 ** math.floor(math.log10(span / STEPS))
        step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= span / STEPS)
        first = math.floor(low / step)
        return cls(name, [number * step for number in range(first, max(math.ceil(high / step), first + 1) + 1)])

    def share(self, value: float) -> float:
        """How far along the axis a value lies, from 0 to 1."""
        return min(max((value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]), 0), 1)
