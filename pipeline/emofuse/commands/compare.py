"""`emofuse compare A B`: paired statistics for two DVC experiments or git revisions."""

import csv
import io
from argparse import Namespace

import numpy as np

from emofuse.errors import UserError
from emofuse.experiments.revisions import read_output
from emofuse.progress import say
from emofuse.project import Project
from emofuse.reporting import statistics
from emofuse.reporting.evaluation import Difference
from emofuse.reporting.outputs import ORDER
from emofuse.tabular import as_text, percent
from emofuse.training import scores


def run(arguments: Namespace) -> None:
    project, names = Project.find(), (arguments.base, arguments.other)
    base, other = (
        list(csv.DictReader(io.StringIO(read_output(project, name, "reports/predictions.csv")))) for name in names
    )
    first, second = ({(row["id"], row["label"]) for row in rows} for rows in (base, other))
    if first != second:
        raise UserError(
            f"{names[0]} and {names[1]} were scored on different test rows "
            f"({len(first):,} and {len(second):,}, of which "
            f"{len(first & second):,} agree in id and label), so they can't be "
            "paired. Run both on the same corpus and split."
        )
    models = [model for model in ORDER if model in base[0] and model in other[0] and model != "majority"]
    classes = {label: n for n, label in enumerate(sorted({row[c] for row in base + other for c in ("label", *models)}))}
    groups = np.unique([row["group"] for row in base], return_inverse=True)[1]

    def tallies(rows: list[dict[str, str]], model: str) -> np.ndarray:
        truth, answers = (np.array([classes[row[column]] for row in rows]) for column in ("label", model))
        return scores.tally(truth, answers, len(classes), groups)

    pairs = {model: (tallies(base, model), tallies(other, model)) for model in models}
    changes = [Difference.between(after, before) for before, after in pairs.values()]
    rows = [
        [
            model,
            *(percent(float(scores.weighted(side.sum(0)))) for side in pairs[model]),
            *change.cells(p),
            "real" if p < statistics.LEVEL else "could be chance",
        ]
        for model, change, p in zip(models, changes, statistics.holm([change.p for change in changes]), strict=True)
    ]
    synthetic = "synthetic " * ('"synthetic"' in read_output(project, names[1], "reports/metrics.json"))
    say(
        f"Weighted F1 in percent on {len(base):,} {synthetic}clips in "
        f"{groups.max() + 1:,} groups. p has Holm's correction."
    )
    say(as_text(["model", *names, "change", "95% interval", "p", ""], rows))
