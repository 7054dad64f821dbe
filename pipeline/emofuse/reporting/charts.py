"""The page's charts, as numbers. templates/macros.html draws them."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from emofuse.evaluation.scores import Evaluation
from emofuse.reporting.verdict import Models
from emofuse.tasks import classes
from emofuse.tasks.base import group_sums
from emofuse.tasks.regression import COVERAGE

STEPS = 6  # between an axis's ticks, before its ends are rounded outwards
CELLS = 24  # a side of the grid in which a scatter plot's clips merge into dots
COVERAGE_BINS = 5
Dot = tuple[int, float, float]  # clips, x and y
Point = tuple[float, float]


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


@dataclass
class Chart:
    """`guide` is a dashed line that shows where the dots belong. A key of `lines` is a class in style.css."""

    title: str
    x: Axis
    y: Axis
    dots: list[Dot] = field(default_factory=list)
    lines: dict[str, list[Point]] = field(default_factory=dict)
    guide: list[Point] = field(default_factory=list)


def mean_curve(model: Evaluation) -> np.ndarray:
    """The training and dev loss of each epoch, over the folds. One that stopped early is held at its last epoch."""
    curves = model.predictions.notes["curves"]
    longest = max(map(len, curves))
    return np.asarray(np.mean([curve + curve[-1:] * (longest - len(curve)) for curve in curves], 0))


def learning(models: Models) -> list[Chart]:
    curves = {name: mean_curve(model) for name, model in models.items() if "curves" in model.predictions.notes}
    return [
        Chart(
            name,
            Axis.over("epoch", 0, len(losses), least_step=1),
            Axis.over("loss", 0, losses[np.isfinite(losses)].max(initial=0)),
            lines={key: list(enumerate(line, 1)) for key, line in zip(("train", "dev"), losses.T, strict=True)},
        )
        for name, losses in curves.items()
    ]


def calibration(models: Models, x_name: str, y_name: str) -> list[Chart]:
    return [
        _reliability(name, model.labels.task.reliability(model.labels.targets, model.values), x_name, y_name)
        for name, model in models.items()
    ]


def class_calibration(model: Evaluation) -> list[Chart]:
    """For classes that are each present or absent."""
    labels = model.labels
    return [
        _reliability(
            name, classes.reliability(model.values[:, n], labels.targets[:, n]), "probability", "share present"
        )
        for n, name in enumerate(labels.trained.outputs)
    ]


def _reliability(name: str, bins: list[Dot], x_name: str, y_name: str) -> Chart:
    title = f"{name} (error {100 * classes.calibration_error(bins):.1f})"
    return Chart(title, Axis.over(x_name, 0, 1), Axis.over(y_name, 0, 1), bins, guide=[(0, 0), (1, 1)])


def predicted_against_true(models: Models) -> list[Chart]:
    """All the charts of one target share their axes."""
    labels, charts = models["fusion"].labels, []
    for number, target in enumerate(labels.task.outputs):
        truth, values = labels.targets[:, number], [model.values[:, number] for model in models.values()]
        ends = np.min([truth, *values]), np.max([truth, *values])
        x, y = Axis.over(f"true {target}", *ends), Axis.over(f"predicted {target}", *ends)
        diagonal = [(end, end) for end in (x.ticks[0], x.ticks[-1])]
        charts += [
            Chart(name, x, y, _merged(truth, own, x, y), guide=diagonal)
            for name, own in zip(models, values, strict=True)
        ]
    return charts


def residuals(model: Evaluation) -> list[Chart]:
    """For each target: the errors, and how often the interval holds the true value, both against the prediction."""
    charts = []
    for number, target in enumerate(model.labels.task.outputs):
        values, margins = model.values[:, number], model.rules[:, number]
        errors = values - model.labels.targets[:, number]
        x = Axis.over(f"predicted {target}", values.min(), values.max())
        y = Axis.over("predicted − true", -np.abs(errors).max(), np.abs(errors).max())
        ends = x.ticks[0], x.ticks[-1]
        charts.append(Chart("errors", x, y, _merged(values, errors, x, y), guide=[(end, 0) for end in ends]))
        if np.isfinite(margins).all():
            covered, bins = np.abs(errors) <= margins, values.argsort().argsort() * COVERAGE_BINS // len(values)
            title, dots = f"intervals (cover {covered.mean():.0%})", _dots(values, covered, bins)
            charts.append(Chart(title, x, Axis.over("share covered", 0, 1), dots, guide=[(e, COVERAGE) for e in ends]))
    return charts


def _merged(xs: np.ndarray, ys: np.ndarray, x: Axis, y: Axis) -> list[Dot]:
    columns, rows = (np.digitize(v, np.linspace(a.ticks[0], a.ticks[-1], CELLS + 1)) for v, a in ((xs, x), (ys, y)))
    return _dots(xs, ys, columns * (CELLS + 2) + rows)


def _dots(xs: np.ndarray, ys: np.ndarray, bins: np.ndarray) -> list[Dot]:
    """A dot for each bin that has clips, at their mean."""
    sums = group_sums(np.stack([np.ones(len(xs)), xs, ys], 1), bins).tolist()
    return [(int(clips), x / clips, y / clips) for clips, x, y in sums if clips]
