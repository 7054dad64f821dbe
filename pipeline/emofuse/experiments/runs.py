"""A finished run's scores, from the reports of the workspace, a git revision or a DVC experiment."""

import csv
import io
import json

from ruamel.yaml import YAML

from emofuse.corpus.clips import Row
from emofuse.corpus.splits import TEST
from emofuse.evaluation.scores import Evaluation, Labels
from emofuse.experiments.revisions import read_output
from emofuse.project import Project
from emofuse.reporting.verdict import ORDER
from emofuse.settings import validate
from emofuse.tabular import unguard
from emofuse.tasks import TASKS, Regression
from emofuse.training.predictions import Predictions


class Run:
    def __init__(self, project: Project, revision: str) -> None:
        def table(name: str) -> list[dict[str, str]]:
            rows = csv.DictReader(io.StringIO(read_output(project, revision, f"reports/{name}.csv")))
            return [{column: unguard(cell or "") for column, cell in row.items()} for row in rows]

        self.name = revision
        self.clips = sorted(table("predictions"), key=lambda clip: clip["id"])
        self.caveats = [caveat for caveat in table("scores")[0].get("caveats", "").split("; ") if caveat]
        self.settings = validate(YAML(typ="safe").load(read_output(project, revision, "params.yaml")) or {})
        self.metrics = json.loads(read_output(project, revision, "reports/metrics.json"))
        self.models = [model for model in ORDER if model in self.metrics]
        self.synthetic = bool(self.metrics["fusion"].get("synthetic"))

    def answers(self, model: str) -> list[str]:
        return [clip[model] for clip in self.clips]

    def labels(self, *others: Run) -> Labels:
        """In a task that also covers the answers of these other runs."""
        task = TASKS[self.settings.task].of(self.answers("label"))
        if isinstance(task, Regression):  # the training labels decided this, and not the test labels
            task = Regression(task.outputs, is_sentiment="acc2" in self.metrics["fusion"])
        task = task.covering(
            [answer for run in (self, *others) for model in run.models for answer in run.answers(model)]
        )
        rows = [Row(c["id"], c["label"], c["speaker"], "", 0, "", c["group"], TEST, c["fold"]) for c in self.clips]
        return Labels(rows, task, self.settings.metric)

    def evaluation(self, model: str, labels: Labels) -> Evaluation:
        answers = labels.task.targets(self.answers(model))
        return Evaluation(labels, Predictions.untrained(answers[None], labels.task.plain_rule()))
