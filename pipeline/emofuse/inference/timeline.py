"""A recording's turns and their emotions, as CSV, WebVTT and a plot."""

import html
import io
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from emofuse.corpus.targets import NO_CLASS, split_classes
from emofuse.inference import fonts
from emofuse.inference.model import Model
from emofuse.inference.utterances import MARKS, Prediction, Utterance
from emofuse.progress import warn
from emofuse.tabular import as_csv

Turns = list[tuple[Utterance, Prediction]]


class Span(NamedTuple):
    """A turn on the plot, in the unit of its time axis."""

    start: float
    width: float
    prediction: Prediction


def render(model: Model, turns: Turns, title: str) -> dict[str, bytes]:
    """The files' contents, by suffix."""
    plot = io.BytesIO()
    _plot(model, turns, title).savefig(plot, format="png", dpi=120)
    return {"csv": _table(model, turns).encode(), "vtt": _captions(model, turns).encode(), "png": plot.getvalue()}


def _table(model: Model, turns: Turns) -> str:
    answers = ["text_label" if name == "text" else name for name in model.columns]  # `text` is the turn's words
    rows = (
        [
            u.start,
            u.end,
            u.speaker,
            *model.cells(p),
            p.transcript or u.text,
            p.machine_transcript,
            "; ".join(p.problems),
            *p.marks,
        ]
        for u, p in turns
    )
    return as_csv(["start", "end", "speaker", *answers, "text", "machine_transcript", "problems", *MARKS], rows)


def _captions(model: Model, turns: Turns) -> str:
    cues = (
        f"{_clock(u.start)} --> {_clock(u.end)}\n"
        + html.escape(f"[{_answer(model, p)}] {p.transcript or u.text}".strip(), False)
        for u, p in turns
        if not p.unread
    )
    return "\n\n".join(["WEBVTT", *cues]) + "\n"


def _chosen(model: Model, prediction: Prediction) -> list[str]:
    label = str(prediction.label)
    return split_classes(label) if model.task == "multilabel" else [label]


def _answer(model: Model, prediction: Prediction) -> str:
    if prediction.label is None:
        return "unfamiliar"
    named = len(prediction.values) > 1
    values = [
        f"{name} " * named + f"{prediction.values[name]:.2f} ± {(high - low) / 2:.2f}"
        for name, (low, high) in prediction.intervals.items()
    ]
    chosen = _chosen(model, prediction)
    classes = [f"{name} {value:.0%}" for name, value in prediction.probabilities.items() if name in chosen]
    return ", ".join(values or classes) or NO_CLASS


def _clock(seconds: float | None) -> str:
    minutes, milliseconds = divmod(round(1000 * (seconds or 0)), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"


def _plot(model: Model, turns: Turns, title: str) -> Figure:
    known = [(u.start or 0, u.end or 0, p) for u, p in turns if not p.unread]
    unit, unit_name = (60, "minutes") if max(end for _, end, _ in known) > 180 else (1, "seconds")
    spans = [Span(start / unit, (end - start) / unit, prediction) for start, end, prediction in known]
    families, missing = fonts.covering("".join([title, *model.classes]))
    kind, draw = ("target", _values) if model.task == "regression" else ("class", _probabilities)
    names = [f"{kind} {n}" if missing & set(label) else label for n, label in enumerate(model.classes, 1)]
    if missing & set("".join(model.classes)):
        warn("No installed font has some labels' letters, so the plot numbers those in the CSV's order. Install Noto.")
    style: dict[str, Any] = {"parse_math": False, "family": families}
    figure = draw(model, [span for span in spans if span.prediction.label], names, style)
    bands = [
        axes.axvspan(span.start, span.start + span.width, facecolor="none", edgecolor="0.7", hatch="//")
        for axes in figure.axes
        for span in spans
        if not span.prediction.label
    ]
    if bands:
        figure.legend(bands[:1], ["unlike the training clips"], loc="outside lower right", frameon=False)
    figure.axes[0].set_title("".join("?" if letter in missing else letter for letter in title), **style)
    figure.axes[-1].set_xlabel(unit_name)
    figure.axes[-1].set_xlim(left=0)
    return figure


def _columns(spans: list[Span]) -> tuple[list[float], list[float], list[Prediction]]:
    return [span.start for span in spans], [span.width for span in spans], [span.prediction for span in spans]


def _probabilities(model: Model, spans: list[Span], names: list[str], style: dict[str, Any]) -> Figure:
    """A lane per class, with a bar for each turn as high as its probability. The chosen classes are drawn solid."""
    figure = Figure((11, 1.2 + 0.55 * len(names)), layout="constrained")
    axes, (starts, widths, predictions) = figure.subplots(), _columns(spans)
    for lane, label in enumerate(reversed(model.classes)):
        colours = [(f"C{lane}", 1 if label in _chosen(model, p) else 0.3) for p in predictions]
        axes.bar(starts, [0.9 * p.probabilities[label] for p in predictions], widths, lane, align="edge", color=colours)
        axes.axhline(lane, color="0.8", linewidth=0.6)
    axes.set_yticks([lane + 0.4 for lane in range(len(names))], names[::-1], **style)
    axes.set(ylabel="probability of each class", ylim=(0, len(names)))
    return figure


def _values(model: Model, spans: list[Span], names: list[str], style: dict[str, Any]) -> Figure:
    """A panel per target, with a line for each turn's value in a band for its interval."""
    figure = Figure((11, 1.2 + 1.8 * len(names)), layout="constrained")
    starts, widths, predictions = _columns(spans)
    for number, axes in enumerate(figure.subplots(len(names), sharex=True, squeeze=False)[:, 0]):
        target, colour = model.classes[number], f"C{number}"
        lows, highs = np.array([p.intervals[target] for p in predictions]).reshape(-1, 2).T
        axes.use_sticky_edges = False
        axes.bar(starts, highs - lows, widths, lows, align="edge", color=(colour, 0.25))
        axes.hlines([p.values[target] for p in predictions], starts, np.add(starts, widths), colour, linewidth=2)
        axes.set_ylabel(f"{names[number]}\n(90% interval)", **style)
        axes.grid(axis="y", color="0.85", linewidth=0.6)
        axes.set_axisbelow(True)
    return figure
