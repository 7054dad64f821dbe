"""Tables that go into a paper as they are, as CSV, Markdown and LaTeX."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from emofuse.deliverables import deliver
from emofuse.evaluation.scores import Evaluation, Labels
from emofuse.evaluation.statistics import Test
from emofuse.progress import say, warn
from emofuse.reporting.verdict import caution, test_cells
from emofuse.settings import Settings
from emofuse.settings.model import PLAIN
from emofuse.tabular import OTHER_SCRIPT, Marked, as_csv, as_latex, as_markdown, as_text, latex_text, markdown_text
from emofuse.tasks.metrics import METRICS, Metric

Grid = tuple[list[str], list[list[object]]]  # a header and rows
LEVELS = (0.05, 0.01, 0.001)  # of p, for one, two and three stars
MODELS = {"network": "Network alone", "late": "Late fusion", "mnn": "MNN", "svm": "SVM", "bimodal": "Audio + text"}


class Scored(NamedTuple):
    """A row of scores. `untested` stands in place of its gain if it has no test."""

    titles: list[str]
    model: Evaluation
    test: Test | None = None
    untested: str = "base"


@dataclass
class Table:
    """`records` are the CSV's rows, unrounded. `left` columns hold names. `appendix` follows the Markdown table."""

    name: str
    grid: Grid
    caption: str
    records: list[dict[str, Any]]
    left: int = 1
    appendix: str = ""

    def text(self) -> str:
        return f"{as_text(*self.grid, self.left)}\n\n{self.caption}"

    def latex(self, label: str) -> str:
        """It needs booktabs. With graphicx too, a table that is wider than the text shrinks to fit."""
        caption, tabular = latex_text(self.caption), as_latex(*self.grid, self.left)
        lines = [
            r"\begin{table}",
            r"\centering",
            r"\providecommand{\resizebox}[3]{#3}",
            *[rf"\providecommand{{{OTHER_SCRIPT}}}[2]{{[#2]}}"] * (OTHER_SCRIPT in caption + tabular),
            rf"\caption[{{{latex_text(self.caption.partition('. ')[0])}}}]{{{caption}}}",
            rf"\label{{tab:{label}}}",
            r"\smallskip\setlength{\tabcolsep}{4pt}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            tabular.rstrip() + "}",
            r"\end{table}",
        ]
        return "\n".join(lines) + "\n"

    def write(self, folder: str, force: bool) -> None:
        name = re.sub(r"[^\w-]+", "_", self.name)
        columns = list(dict.fromkeys(column for record in self.records for column in record))
        files = {
            "csv": as_csv(columns, [list(map(record.get, columns)) for record in self.records]),
            "md": f"{markdown_text(self.caption)}\n\n{as_markdown(*self.grid, self.left)}{self.appendix}",
            "tex": self.latex(re.sub(r"[^A-Za-z0-9]+", "-", name).strip("-")),
        }
        paths = deliver(str(Path(folder) / name), {suffix: text.encode() for suffix, text in files.items()}, force)
        say(f"Wrote {paths[0]}, .md and .tex")
        if OTHER_SCRIPT in files["tex"]:
            warn(
                f"pdfLaTeX can't set some of the letters in {paths[2]}, and prints their code points. For the letters, "
                rf"compile with XeLaTeX and a font that has them: \newcommand{{{OTHER_SCRIPT}}}[2]{{{{\yourfont #1}}}}"
            )


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def title_of(model: str, labels: Labels) -> str:
    if model.endswith(PLAIN):
        return f"{title_of(model.removesuffix(PLAIN), labels)}, not adapted"
    if model == "majority" and labels.task.name == "regression":
        return "Training mean"
    return MODELS.get(model, model.capitalize())


def stars(test: Test | None) -> int:
    return sum(test.p < level for level in LEVELS) if test and test.p is not None else 0


def is_best(value: float, rivals: Sequence[float], form: Metric) -> bool:
    """Scores that look the same are all the best."""
    return len(rivals) > 1 and form.shown(value) == form.shown(max(rivals, key=lambda rival: form.sign * rival))


def scores(titles: list[str], rows: list[Scored], gains: bool = True) -> Grid:
    """The chosen metric with its interval, the other metrics, and the gain over each row's base."""
    labels = rows[0].model.labels
    others = [m for m in rows[0].model.summary if m != labels.metric and all(m in row.model.summary for row in rows)]
    tested = gains and any(row.test for row in rows)

    def cell(model: Evaluation, metric: str, test: Test | None = None) -> Marked:
        value, form = model.summary[metric], METRICS[metric]
        return Marked(form.shown(value), is_best(value, [row.model.summary[metric] for row in rows], form), stars(test))

    cells: list[list[object]] = []
    for names, model, test, untested in rows:
        cells.append([*names, cell(model, labels.metric, test), labels.form.span(*model.interval)])
        cells[-1] += [cell(model, metric) for metric in others]
        if tested:
            cells[-1] += test_cells(test, labels.form) if test else [untested, "", ""]
    header = [*titles, labels.form.title, "95% interval", *(METRICS[metric].title for metric in others)]
    return [*map(capitalised, header), *["Change", "Its interval", "p"] * tested], cells


def against(test: Test | None) -> dict[str, float | None]:
    """A test's columns in a CSV."""
    return dict(zip(("gain", "gain_low", "gain_high", "p"), test or [None] * 4, strict=True))


def record(model: Evaluation, test: Test | None) -> dict[str, Any]:
    low, high = model.interval
    return {"clips": len(model.labels.rows), **model.summary, "low": low, "high": high, **against(test)}


def units(labels: Labels) -> str:
    """What an interval counts as independent."""
    groups = int(labels.groups.max()) + 1
    speakers = {row.named_speaker for row in labels.rows}
    if "" not in speakers and len({(row.named_speaker, row.group) for row in labels.rows}) == len(speakers) == groups:
        return f"{groups:,} speakers"
    return f"{groups:,} clips" if groups == len(labels.rows) else f"{groups:,} groups of related clips"


def protocol(labels: Labels, settings: Settings, synthetic: bool, split: str = "") -> str:
    """Which clips were scored and how the intervals were made. `split` overrides what the folds say."""
    both, train, test = (
        [n for n, own in settings.corpora.items() if own.use == use] for use in ("both", "train", "test")
    )
    corpus, folds = " and ".join(test or both) or Path(settings.data).name, len({row.fold for row in labels.rows})
    if test:
        split = f"after training on {' and '.join(both + train)}"
    split = split or (f"cross-validated in {folds} folds" if folds > 1 else "its test split")
    intervals = f" Intervals are from a jackknife over {units(labels)}." * bool(labels.groups.any())
    return f"on {len(labels.rows):,} {'synthetic ' * synthetic}clips of {corpus}, {split}.{intervals}"


def legend(labels: Labels, base: str, best: str = "each column") -> str:
    """How to read the marks. `base` is what rows are tested against, if anything."""
    forms = [METRICS[name] for name in labels.task.score(labels.targets, labels.targets)]
    plain = [form.title for form in forms if not form.proportion]
    lower = "".join(f" Lower {form.title} is better." for form in forms if form.sign < 0)
    scale = "Scores are in percent" + f" (but not {', '.join(plain)})" * bool(plain) + "."
    levels = ", ".join(f"{'*' * count} p < {level}" for count, level in enumerate(LEVELS, 1))
    marks = f" Stars mark a paired test of {labels.form.title} against {base}, with Holm's correction: {levels}."
    return f"{scale * (len(plain) < len(forms))}{lower} The best in {best} is bold.{marks * bool(base)}".strip()


def stating(params: list[str], rest: str = "at their defaults") -> str:
    return f"Params: {'; '.join(params)}; the rest {rest}." if params else f"All params are {rest}."


def of_models(
    name: str, models: dict[str, Evaluation], opening: str, params: str, caveats: list[str], synthetic: bool
) -> Table:
    """One run's rows, each tested against the first."""
    (first, base), *others = models.items()
    tests = [None, *base.labels.tests([model.gain_over(base) for _, model in others])]
    rows = [
        Scored([title_of(row, base.labels)], model, test)
        for (row, model), test in zip(models.items(), tests, strict=True)
    ]
    shared = {"caveats": "; ".join(caveats), "synthetic": synthetic}
    records = [{"model": model} | record(row.model, row.test) | shared for model, row in zip(models, rows, strict=True)]
    caption = f"{opening} {legend(base.labels, title_of(first, base.labels))} {params}{caution(caveats)}"
    return Table(name, scores(["model"], rows, gains=False), caption, records)
