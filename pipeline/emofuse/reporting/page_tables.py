"""The page's tables. A cell that names or counts some clips leads to them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from emofuse.corpus.targets import NO_CLASS
from emofuse.evaluation.subgroups import Subgroup
from emofuse.reporting import subgroup_tables
from emofuse.reporting.corpus_facts import NONE, WITHOUT_CLASS
from emofuse.reporting.findings import Findings
from emofuse.reporting.links import Link, count, link
from emofuse.reporting.verdict import by_seed, score_table
from emofuse.tabular import percent
from emofuse.tasks import Multilabel, Regression
from emofuse.tasks.metrics import METRICS, Metric

SPEAKERS, DOUBTS, PROBLEMS_WITHOUT_CLIP = 1000, 10, 300  # the most rows
DIAGNOSTICS = ("precision", "calibration_error", "coverage")
FORMS = METRICS | {"precision": Metric("precision"), "recall": Metric("recall")}
Cell = str | Link


class Table(NamedTuple):
    """The first `names` columns hold words, and the rest numbers. `cut` counts the rows that were left out."""

    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    names: int = 1
    cut: int = 0


def results(findings: Findings) -> Table:
    models = findings.models
    header, rows = score_table(models)
    diagnostics = [name for name in DIAGNOSTICS if name in models["fusion"].details]
    for row, model in zip(rows, models.values(), strict=True):
        row += [by_seed(model), model.labels.form.shown(model.dev_score())]
        row += [percent(model.details[name]) for name in diagnostics]
    return Table([*header, "by seed", "dev", *(name.replace("_", " ") for name in diagnostics)], rows)


def by_output(findings: Findings) -> Table:
    """All of fusion's scores on each class or target, and the main one of every other model."""
    labels = findings.labels
    scores = {name: labels.task.by_output(model.tallies.total) for name, model in findings.detailed.items()}
    clips, numeric = scores["fusion"].pop("clips"), isinstance(labels.task, Regression)
    main = labels.metric if labels.metric in scores["fusion"] else "mae" if numeric else "f1"
    columns = [(name, key) for name in scores for key in scores[name] if name == "fusion" or key == main]
    rows = [
        [
            output if numeric else link(output, label=output, show="scored"),
            f"{clips[number]:,}",
            *(FORMS[key].shown(scores[name][key][number]) for name, key in columns),
        ]
        for number, output in enumerate(labels.task.outputs)
    ]
    return Table(["target" if numeric else "class", "clips", *(f"{n} {FORMS[k].title}" for n, k in columns)], rows)


def missed_and_added(findings: Findings) -> Table:
    """For a multilabel task, what a confusion matrix tells: each model's errors on each class."""
    labels = findings.labels
    assert isinstance(labels.task, Multilabel)
    rows: list[list[Cell]] = [[link(output, label=output, show="scored")] for output in labels.task.outputs]
    for name, model in findings.detailed.items():
        own = ~findings.answers[name].absent
        found, labelled, answered = labels.task.tally(labels.targets, model.decisions, own.astype(int))[-1] * own.any()
        for number, (row, output) in enumerate(zip(rows, labels.task.outputs, strict=True)):
            row.append(count(int(labelled[number] - found[number]), model=name, show="missed", label=output))
            row.append(count(int(answered[number] - found[number]), model=name, show="added", answer=output))
    return Table(["class", *(f"{name} {error}" for name in findings.detailed for error in ("missed", "added"))], rows)


def doubtful(findings: Findings) -> Table:
    labels, places = findings.labels, findings.doubtful[:DOUBTS]
    shown = {name: own for name, own in findings.answers.items() if name == "fusion" or name in findings.present}

    def answer(name: str, place: int) -> str:
        own, outputs = shown[name], labels.task.outputs
        if own.absent[place]:
            return "absent"
        if isinstance(labels.task, Regression):
            return "; ".join(f"{value:g}" for value in own.given[place])
        given = zip(own.given[place], own.details[place], strict=True)
        return "; ".join(f"{outputs[number]} {share}%" for number, share in given) or NO_CLASS

    rows: list[list[Cell]] = [
        [link(row.id, show="doubtful", clip=row.id), row.label, *(answer(name, place) for name in shown)]
        for place in places
        for row in [labels.rows[place]]
    ]
    return Table(["clip", "label", *shown], rows, 2 + len(shown))


def by_subgroup(findings: Findings, subgroups: list[Subgroup]) -> Table:
    header, rows = subgroup_tables.table(subgroups, findings.labels.form)
    linked: list[list[Cell]] = [
        [column, link(value, group=f"{column}: {value}", show="scored"), *rest] for column, value, *rest in rows
    ]
    return Table(header, linked, 2)


def by_speaker(findings: Findings) -> Table:
    """The speakers on whom fusion does worst come first."""
    labels, models = findings.labels, findings.detailed
    speakers, numbers, clips = np.unique([row.speaker for row in labels.rows], return_inverse=True, return_counts=True)
    scores = {n: labels.measure(labels.task.tally(labels.targets, m.decisions, numbers)) for n, m in models.items()}
    errors = np.bincount(numbers, findings.answers["fusion"].wrong).astype(int)
    order = [number for number in np.lexsort((-clips, labels.form.sign * scores["fusion"])) if speakers[number]]
    rows = [
        [
            link(str(speakers[number]), speaker=speakers[number], show="scored"),
            f"{clips[number]:,}",
            count(errors[number], speaker=speakers[number], show="errors"),
            *(labels.form.shown(own[number]) for own in scores.values()),
        ]
        for number in order[:SPEAKERS]
    ]
    return Table(["speaker", "clips", "fusion's errors", *models], rows, cut=len(order) - len(rows))


def corpus(findings: Findings) -> dict[str, Table]:
    def filters(field: str, value: str) -> dict[str, str]:
        if field != "class":
            return {"group": f"{field}: {value}"}
        return {"show": "unlabelled"} if value == NONE else {"label": NO_CLASS if value == WITHOUT_CLASS else value}

    def linked(title: str, header: list[str], row: list[str]) -> Sequence[Cell]:
        (field, *columns), (name, *cells) = header, row
        if field == "target" or (field == "split" and f"split: {name}" not in findings.groups):
            return row
        own, across = filters(field, name), title.partition(" and ")[2]
        counts = (link(cell, **own, **filters(across, column)) for column, cell in zip(columns, cells, strict=True))
        return [link(name, **own), *(counts if across else cells)]

    return {
        title: Table(header, [linked(title, header, row) for row in rows])
        for title, (header, rows) in findings.facts.tables().items()
    }


def problems(findings: Findings) -> Table:
    """A row for each kind that clips have, and then one for each problem that is no clip's."""
    rows: list[list[Cell]] = []
    for name, kind in findings.problems.items():
        if messages := list(dict.fromkeys(own.problem for own in kind if own.id in findings.positions)):
            others = f" (and {len(messages) - 1:,} of the same kind)" * (len(messages) > 1)
            rows.append([kind[0].modality, link(messages[0] + others, group=name), f"{len(findings.groups[name]):,}"])
    loose = [own for kind in reversed(findings.problems.values()) for own in kind if own.id not in findings.positions]
    rows += [[own.modality, f"{own.id} {own.problem}".strip(), ""] for own in loose[:PROBLEMS_WITHOUT_CLIP]]
    return Table(["in", "problem", "clips"], rows, 2, max(len(loose) - PROBLEMS_WITHOUT_CLIP, 0))
