"""`emofuse compare A B`: paired statistics for two DVC experiments or git revisions."""

from argparse import Namespace

from emofuse.errors import UserError
from emofuse.evaluation.scores import Evaluation
from emofuse.evaluation.statistics import Test
from emofuse.experiments import overrides
from emofuse.experiments.runs import Run
from emofuse.progress import say
from emofuse.project import Project
from emofuse.reporting import tables
from emofuse.reporting.verdict import caution, test_cells
from emofuse.tabular import as_text, percent

Pairs = dict[str, tuple[Evaluation, Evaluation]]


def run(arguments: Namespace) -> None:
    project = Project.find()
    base, other = Run(project, arguments.base), Run(project, arguments.other)
    first, second = ({(clip["id"], clip["label"]) for clip in side.clips} for side in (base, other))
    if first != second:
        raise UserError(
            f"{base.name} and {other.name} were scored on different test rows ({len(first):,} and {len(second):,}, of "
            f"which {len(first & second):,} agree in id and label), so they can't be paired. Run both on the same "
            "corpus and split."
        )
    labels = other.labels(base)
    models = [model for model in other.models if model in base.models and model != "majority"]
    pairs = {model: (base.evaluation(model, labels), other.evaluation(model, labels)) for model in models}
    tests = labels.tests([after.gain_over(before) for before, after in pairs.values()])
    protocol = tables.protocol(labels, other.settings, other.synthetic)
    caveats = list(dict.fromkeys(base.caveats + other.caveats + labels.caveats))
    say(f"{labels.form.heading} {protocol} p and the intervals have Holm's correction.{caution(caveats)}")
    say(_printed([base.name, other.name], pairs, tests))
    if not arguments.out:
        return

    rows, records = [], []
    for (model, pair), test in zip(pairs.items(), tests, strict=True):
        for side, evaluation, own in zip((base, other), pair, (None, test), strict=True):
            rows.append(tables.Scored([tables.title_of(model, labels) * (side is base), side.name], evaluation, own))
            shared = {"caveats": "; ".join(caveats), "synthetic": side.synthetic}
            records.append({"model": model, "run": side.name} | tables.record(evaluation, own) | shared)
    caption = [
        f"The runs {base.name} and {other.name} {protocol}",
        tables.legend(labels, f"the same model in {base.name}"),
        tables.stating(_params(base, other)) + caution(caveats),
    ]
    grid = tables.scores(["model", "run"], rows)
    tables.Table(f"{base.name}-{other.name}", grid, " ".join(caption), records, 2).write(arguments.out, arguments.force)


def _params(base: Run, other: Run) -> list[str]:
    first, second = overrides.stated(base.settings), overrides.stated(other.settings)
    return [
        param if param in first and param in second else f"{param} in {(base if param in first else other).name}"
        for param in dict.fromkeys(first + second)
    ]


def _printed(names: list[str], pairs: Pairs, tests: list[Test]) -> str:
    """A line for each model."""
    labels = pairs["fusion"][0].labels
    with_uar = "uar" in pairs["fusion"][0].summary and labels.metric != "uar"
    rows = [
        [
            model,
            *(labels.form.shown(side.score) for side in pair),
            *test_cells(test, labels.form),
            "real" if test.significant else "could be chance",
            *(percent(side.summary["uar"]) for side in pair if with_uar),
        ]
        for (model, pair), test in zip(pairs.items(), tests, strict=True)
    ]
    return as_text(
        ["model", *names, "change", "95% interval", "p", "", *(f"UAR, {n}" for n in names if with_uar)], rows
    )
