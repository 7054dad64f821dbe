"""The page's charts, as numbers. templates/charts.html draws them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from emofuse.evaluation.scores import Evaluation
from emofuse.reporting.answers import rounded
from emofuse.reporting.axes import Axis
from emofuse.reporting.findings import Findings
from emofuse.reporting.links import to_clips
from emofuse.reporting.verdict import Models
from emofuse.tasks import classes, classification
from emofuse.tasks.regression import COVERAGE

LEFT, TOP, WIDTH, HEIGHT = 54, 26, 212, 150  # of a chart's plot, in the units of its SVG
CELLS = 24  # a side of the grid in which a scatter plot's clips merge into dots
COVERAGE_BINS = 5
MANY_CLASSES = 20  # above it, only fusion's confusion matrix is drawn
Point = tuple[float, float]


class Dot(NamedTuple):
    clips: int
    x: float
    y: float
    href: str = ""


class Curve(NamedTuple):
    """One fold's loss after each epoch, and the epoch whose network was kept."""

    train: Sequence[Point]
    dev: Sequence[Point]
    kept: int


@dataclass
class Chart:
    """`guide` is a dashed line that shows where the dots belong. The last of `curves` is the saved model's."""

    title: str
    x: Axis
    y: Axis
    dots: list[Dot] = field(default_factory=list)
    curves: list[Curve] = field(default_factory=list)
    guide: list[Point] = field(default_factory=list)

    def across(self, x: float) -> float:
        return round(LEFT + WIDTH * self.x.share(x), 1)

    def down(self, y: float) -> float:
        return round(TOP + HEIGHT * (1 - self.y.share(y)), 1)

    def points(self, line: Sequence[Point]) -> str:
        return " ".join(f"{self.across(x)},{self.down(y)}" for x, y in line)


class Matrix(NamedTuple):
    """`counts` has a row for each label and a column for each answer. `absent` counts the clips with no input."""

    model: str
    counts: list[list[int]]
    absent: list[int]


def bar_axis(models: Models) -> Axis:
    """Bars start at zero. An error's axis ends past the largest, and any other metric's at 1, which is perfect."""
    form = models["fusion"].labels.form
    scores = [value for model in models.values() for value in (model.score, *model.interval) if value is not None]
    if form.sign < 0:
        return Axis.over(f"{form.heading} (lower is better)", 0, max(scores))
    return Axis.over(form.heading, min(0, *scores), 1)


def confusions(findings: Findings) -> list[Matrix]:
    targets, matrices = findings.labels.targets, []
    for name in ["fusion"] if targets.shape[1] > MANY_CLASSES else findings.detailed:
        absent = findings.answers[name].absent
        counts = classification.confusion(targets[~absent], findings.models[name].decisions[~absent])
        matrices.append(Matrix(name, counts.tolist(), targets[absent].sum(0).astype(int).tolist()))
    return matrices


def learning(models: Models) -> list[Chart]:
    """Models that share their networks, as `fusion` and `network` do, share a chart."""
    folds = {name: curves for name, model in models.items() if (curves := model.predictions.notes.get("curves"))}
    titles = {", ".join(name for name in folds if folds[name] == own): own for own in folds.values()}
    charts = []
    for title, own in titles.items():
        losses = np.concatenate(own)
        losses = losses[np.isfinite(losses)]
        x = Axis.over("epoch", 0, max(2, *map(len, own)), least_step=1)
        charts.append(Chart(title, x, Axis.over("loss", losses.min(), losses.max()), curves=list(map(_curve, own))))
    return charts


def _curve(losses: list[Point]) -> Curve:
    """An epoch in which training diverged has no point."""
    train, dev = (
        [(n, loss) for n, loss in enumerate(own, 1) if math.isfinite(loss)] for own in zip(*losses, strict=True)
    )
    return Curve(train, dev, min(dev, key=lambda point: point[1])[0])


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


def _reliability(name: str, bins: list[tuple[int, float, float]], x_name: str, y_name: str) -> Chart:
    title, dots = f"{name} (calibration error {100 * classes.calibration_error(bins):.1f})", [Dot(*own) for own in bins]
    return Chart(title, Axis.over(x_name, 0, 1), Axis.over(y_name, 0, 1), dots, guide=[(0, 0), (1, 1)])


def predicted_against_true(findings: Findings) -> dict[str, list[Chart]]:
    """Each target's charts, which share their axes. Values are rounded as in the list of clips, to which dots lead."""
    labels = findings.labels
    truths = rounded(labels, labels.targets)
    predicted = {name: rounded(labels, model.values) for name, model in findings.detailed.items()}
    charts: dict[str, list[Chart]] = {}
    for number, target in enumerate(labels.task.outputs):
        every = np.concatenate([values[:, number] for values in (truths, *predicted.values())])
        x, y = (Axis.over(f"{side} {target}", every.min(), every.max()) for side in ("true", "predicted"))
        for name, values in predicted.items():
            xs, ys = (own[~findings.answers[name].absent, number] for own in (truths, values))
            dots = [
                _dot(*own)._replace(href=to_clips(model=name, target=target, label=_span(own[0]), answer=_span(own[1])))
                for own in _binned(xs, ys, _cells(xs, ys, x, y))
            ]
            diagonal = [(end, end) for end in (x.ticks[0], x.ticks[-1])]
            charts.setdefault(target, []).append(Chart(name, x, y, dots, guide=diagonal))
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
        dots = _dots(values, errors, _cells(values, errors, x, y))
        charts.append(Chart("errors", x, y, dots, guide=[(end, 0) for end in ends]))
        if np.isfinite(margins).all():
            covered, bins = np.abs(errors) <= margins, values.argsort().argsort() * COVERAGE_BINS // len(values)
            title, dots = f"intervals (cover {covered.mean():.0%})", _dots(values, covered, bins)
            charts.append(Chart(title, x, Axis.over("share covered", 0, 1), dots, guide=[(e, COVERAGE) for e in ends]))
    return charts


def _cells(xs: np.ndarray, ys: np.ndarray, x: Axis, y: Axis) -> np.ndarray:
    columns, rows = (np.digitize(v, np.linspace(a.ticks[0], a.ticks[-1], CELLS + 1)) for v, a in ((xs, x), (ys, y)))
    return columns * (CELLS + 2) + rows


def _binned(xs: np.ndarray, ys: np.ndarray, bins: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    return ((xs[bins == number], ys[bins == number]) for number in np.unique(bins))


def _dot(xs: np.ndarray, ys: np.ndarray) -> Dot:
    return Dot(len(xs), float(xs.mean()), float(ys.mean()))


def _dots(xs: np.ndarray, ys: np.ndarray, bins: np.ndarray) -> list[Dot]:
    """A dot for each bin that has clips, at their mean."""
    return [_dot(*own) for own in _binned(xs, ys, bins)]


def _span(values: np.ndarray) -> str:
    return " to ".join(dict.fromkeys(f"{end:.15g}" for end in (values.min(), values.max())))
