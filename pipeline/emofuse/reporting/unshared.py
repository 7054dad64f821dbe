"""The classes or targets that a model and a test corpus do not share."""

from collections import Counter
from dataclasses import replace

import numpy as np

from emofuse.corpus.targets import split_values
from emofuse.errors import UserError
from emofuse.evaluation.scores import Evaluation, Labels
from emofuse.tabular import printable
from emofuse.tasks import Classification, Regression, Task
from emofuse.training.predictions import Predictions


def scored_task(trained: Task, labels: list[str]) -> Task:
    """The model's task, less any regression targets that these labels lack. Refuses labels that share nothing."""
    own = type(trained).of(labels).outputs
    shared = tuple(name for name in trained.outputs if name in own)
    if not shared:
        kind, remedy = (
            ("target", "Name the corpus's columns as the model's targets are named")
            if isinstance(trained, Regression)
            else ("class", "Map them, as in -S 'corpus.labels={THEIRS: OURS}'")
        )
        raise UserError(
            printable(
                f"No {kind} is shared: the corpus has {', '.join(own)}, and the model {', '.join(trained.outputs)}."
            )
            + f" {remedy}."
        )
    return replace(trained, outputs=shared) if isinstance(trained, Regression) else trained


def clauses(model: Evaluation) -> list[str]:
    """Each class that only one side has, and what that does to the score."""
    labels = model.labels
    if isinstance(labels.task, Regression):
        return []
    clips, known = labels.targets.sum(0), len(labels.trained.outputs)
    answered = model.tallies.total[2]

    def listed(counts: np.ndarray, chosen: np.ndarray) -> str:
        return ", ".join(f"{labels.task.outputs[n]} ({counts[n]:,.0f})" for n in chosen)

    found = []
    if len(new := np.arange(known, len(clips))):
        found.append(f"the model lacks these classes, whose clips count as errors: {listed(clips, new)}")
    if len(absent := np.flatnonzero(clips == 0)):
        found.append(f"no test clip has these classes, so answers of them count as errors: {listed(answered, absent)}")
    return found


def account(model: Evaluation, trained: Task) -> list[str]:
    """Lines to print: what is shared, what isn't, and the score on the shared classes alone."""
    labels = model.labels
    if isinstance(trained, Regression):
        return _targets(labels, trained)
    shared = np.flatnonzero(labels.targets[:, : len(trained.outputs)].any(0))
    names = [trained.outputs[number] for number in shared]
    lines = [f"Classes of both the model and the corpus: {', '.join(names)}."]
    if found := clauses(model):
        lines += [f"{clause[0].upper()}{clause[1:]}." for clause in found]
        narrow = _on_shared(model, replace(trained, outputs=tuple(names)), shared)
        form, uar = labels.form, narrow.summary.get("uar") if labels.metric != "uar" else None
        lines += [
            f"With only shared classes as labels and answers, on {len(narrow.labels.rows):,} clips, {form.title} is "
            f"{form.shown(narrow.score)} (95% interval {form.span(*narrow.interval)})"
            + f" and UAR {form.shown(uar)}" * (uar is not None)
            + ".",
            "To rename a class of the corpus, or leave its clips out: -S 'corpus.labels={THEIRS: OURS, OTHER: null}'",
        ]
    return list(map(printable, lines))


def _on_shared(model: Evaluation, task: Task, shared: np.ndarray) -> Evaluation:
    labels = model.labels
    targets = labels.targets[:, shared]
    kept = targets.any(1) if isinstance(task, Classification) else np.ones(len(targets), bool)
    named = zip(labels.rows, task.answers(targets), kept, strict=True)
    rows = [row._replace(label=label) for row, label, keep in named if keep]
    values, rules = (array[kept][:, shared] for array in (model.values, model.rules))
    return Evaluation(Labels(rows, task, labels.metric), Predictions.untrained(values[None], rules))


def _targets(labels: Labels, trained: Regression) -> list[str]:
    """Two corpora may rate on different scales, which correlation forgives and MAE does not."""
    lines = []
    for name, values in zip(labels.task.outputs, labels.targets.T, strict=True):
        place = trained.outputs.index(name)
        lines.append(
            f"'{name}' has mean {values.mean():.3g} and deviation {values.std():.3g} here, and had "
            f"{trained.means[place]:.3g} and {trained.deviations[place]:.3g} in training. Labels are not rescaled."
        )
    sides = Counter([*trained.outputs, *split_values(labels.rows[0].label)])
    if alone := [
        f"{name} (the {'model' if name in trained.outputs else 'corpus'})" for name in sides if sides[name] < 2
    ]:
        lines.append(f"Not scored, since only one side has them: {', '.join(alone)}.")
    return list(map(printable, lines))
