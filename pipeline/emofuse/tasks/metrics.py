"""What each metric is called, and how it is read."""

import math
from typing import NamedTuple

from emofuse.tabular import percent


class Metric(NamedTuple):
    title: str
    proportion: bool = True  # it lies between 0 and 1, and is shown in percent
    sign: int = 1  # -1 where lower is better
    bounds: tuple[float, float] = (0, 1)

    @property
    def heading(self) -> str:
        return self.title[0].upper() + self.title[1:] + " in percent" * self.proportion

    def shown(self, value: float | None, signed: bool = False) -> str:
        if self.proportion or value is None:
            return percent(value, signed)
        return f"{value:{'+' if signed else ''}.3f}"

    def clip(self, interval: tuple[float, float] | None) -> tuple[float | None, float | None]:
        return (max(interval[0], self.bounds[0]), min(interval[1], self.bounds[1])) if interval else (None, None)

    def span(self, low: float | None, high: float | None, signed: bool = False) -> str:
        return "none" if low is None else f"{self.shown(low, signed)} to {self.shown(high, signed)}"


METRICS = {
    "weighted_f1": Metric("weighted F1"),
    "macro_f1": Metric("macro F1"),
    "accuracy": Metric("accuracy"),
    "uar": Metric("UAR"),
    "micro_f1": Metric("micro F1"),
    "mae": Metric("MAE", proportion=False, sign=-1, bounds=(0, math.inf)),
    "corr": Metric("correlation", proportion=False, bounds=(-1, 1)),
    "ccc": Metric("CCC", proportion=False, bounds=(-1, 1)),
    "acc2": Metric("Acc-2"),
    "f1": Metric("F1"),
    "acc2_has0": Metric("Acc-2 with neutral"),
    "f1_has0": Metric("F1 with neutral"),
    "acc7": Metric("Acc-7"),
}
