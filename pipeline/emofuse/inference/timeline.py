"""A recording's turns and their emotions, as CSV, WebVTT and a plot."""

import html
import io

from matplotlib.figure import Figure

from emofuse.inference import fonts
from emofuse.inference.model import Model
from emofuse.inference.utterances import Prediction, Utterance
from emofuse.progress import warn
from emofuse.tabular import as_csv

Turns = list[tuple[Utterance, Prediction]]


def render(model: Model, turns: Turns, title: str) -> dict[str, bytes]:
    """The files' contents, by suffix."""
    plot = io.BytesIO()
    _plot(model, turns, title).savefig(plot, format="png", dpi=120)
    return {"csv": _table(model, turns).encode(), "vtt": _captions(turns).encode(), "png": plot.getvalue()}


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
        ]
        for u, p in turns
    )
    return as_csv(["start", "end", "speaker", *answers, "text", "machine_transcript", "problems"], rows)


def _captions(turns: Turns) -> str:
    cues = (
        f"{_clock(u.start)} --> {_clock(u.end)}\n"
        + html.escape(f"[{p.label} {p.probabilities[p.label]:.0%}] {p.transcript or u.text}".strip(), False)
        for u, p in turns
        if p.label
    )
    return "\n\n".join(["WEBVTT", *cues]) + "\n"


def _clock(seconds: float | None) -> str:
    minutes, milliseconds = divmod(round(1000 * (seconds or 0)), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"


def _plot(model: Model, turns: Turns, title: str) -> Figure:
    """A lane per class, with a bar for each turn as high as its probability. The chosen class is drawn solid."""
    figure = Figure((11, 1.2 + 0.55 * len(model.classes)), layout="constrained")
    axes = figure.subplots()
    known = [(u.start or 0, u.end or 0, p) for u, p in turns if p.label]
    unit, name = (60, "minutes") if max(end for _, end, _ in known) > 180 else (1, "seconds")
    for lane, label in enumerate(reversed(model.classes)):
        starts, widths = [start / unit for start, _, _ in known], [(end - start) / unit for start, end, _ in known]
        colours = [(f"C{lane}", 1 if p.label == label else 0.3) for _, _, p in known]
        axes.bar(starts, [0.9 * p.probabilities[label] for _, _, p in known], widths, lane, align="edge", color=colours)
        axes.axhline(lane, color="0.8", linewidth=0.6)
    families, missing = fonts.covering("".join([title, *model.classes]))
    names = [f"class {n}" if missing & set(label) else label for n, label in enumerate(model.classes, 1)]
    if missing & set("".join(model.classes)):
        warn("No installed font has some classes' letters, so the plot numbers those in the CSV's order. Install Noto.")
    axes.set_yticks([lane + 0.4 for lane in range(len(names))], names[::-1], parse_math=False, family=families)
    axes.set(xlabel=name, ylabel="probability of each class", ylim=(0, len(model.classes)))
    axes.set_xlim(left=0)
    axes.set_title("".join("?" if letter in missing else letter for letter in title), parse_math=False, family=families)
    return figure
