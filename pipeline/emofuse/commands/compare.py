"""`emofuse compare A B`: paired statistics for two DVC experiments or git revisions."""

import csv
import io
from argparse import Namespace

from ruamel.yaml import YAML

from emofuse.corpus.clips import Row
from emofuse.corpus.splits import TEST
from emofuse.errors import UserError
from emofuse.evaluation.scores import Evaluation, Labels
from emofuse.experiments.revisions import read_output
from emofuse.progress import say
from emofuse.project import Project
from emofuse.reporting.verdict import ORDER, caution, test_cells
from emofuse.settings import validate
from emofuse.tabular import as_text
from emofuse.tasks import TASKS
from emofuse.training.predictions import Predictions


def run(arguments: Namespace) -> None:
    project, names = Project.find(), (arguments.base, arguments.other)
    base, other = (
        list(csv.DictReader(io.StringIO(read_output(project, name, "reports/predictions.csv")))) for name in names
    )
    first, second = ({(row["id"], row["label"]) for row in rows} for rows in (base, other))
    if first != second:
        raise UserError(
            f"{names[0]} and {names[1]} were scored on different test rows ({len(first):,} and {len(second):,}, of "
            f"which {len(first & second):,} agree in id and label), so they can't be paired. Run both on the same "
            "corpus and split."
        )
    models = [model for model in ORDER if model in base[0] and model in other[0] and model != "majority"]
    settings = validate(YAML(typ="safe").load(read_output(project, names[1], "params.yaml")) or {})
    task = TASKS[settings.task].of([row["label"] for row in base])
    task = task.covering([row[model] for row in base + other for model in models])
    labels = Labels(
        [Row(row["id"], row["label"], "", "", 0, "", row["group"], TEST) for row in base], task, settings.metric
    )

    def evaluation(rows: list[dict[str, str]], model: str) -> Evaluation:
        return Evaluation(
            labels, Predictions.untrained(task.targets([row[model] for row in rows])[None], task.plain_rule())
        )

    pairs = {model: (evaluation(base, model), evaluation(other, model)) for model in models}
    tests, form = labels.tests([after.gain_over(before) for before, after in pairs.values()]), labels.form
    rows = [
        [
            model,
            *(form.shown(side.score) for side in pairs[model]),
            *test_cells(test, form),
            "real" if test.significant else "could be chance",
        ]
        for model, test in zip(models, tests, strict=True)
    ]
    synthetic = "synthetic " * ('"synthetic"' in read_output(project, names[1], "reports/metrics.json"))
    say(
        f"{form.heading} on {len(base):,} {synthetic}clips in {labels.groups.max() + 1:,} groups. "
        f"p and the intervals have Holm's correction.{caution(labels.caveats)}"
    )
    say(as_text(["model", *names, "change", "95% interval", "p", ""], rows))
