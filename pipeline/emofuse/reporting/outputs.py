"""The report's data files: metrics, scores, predictions and problems."""

from pathlib import Path
from typing import Any

import numpy as np

from emofuse.corpus.clips import Problem
from emofuse.evaluation.subgroups import Subgroup
from emofuse.files import write_json, write_text
from emofuse.reporting import plots, subgroup_tables
from emofuse.reporting.corpus_facts import CorpusFacts
from emofuse.reporting.verdict import ORDER, Models, without_repeats
from emofuse.tabular import as_csv

CLIP_FIELDS = ("id", "label", "speaker", "group", "fold")


def metrics(models: Models, synthetic: bool) -> dict[str, dict[str, float]]:
    mark = {"synthetic": True} if synthetic else {}
    return {
        name: {key: round(value, 4) for key, value in model.summary.items()}
        | {"clips": len(model.labels.rows)}
        | ({"adapted": True} if model.adapted else {})
        | mark
        for name, model in models.items()
    }


def write(
    folder: Path,
    models: Models,
    facts: CorpusFacts,
    subgroups: dict[str, list[Subgroup]],
    caveats: list[str],
    adaptation: list[str],
) -> None:
    """`adaptation` has the caveats that hold for adapted models alone."""
    labels, synthetic = models["fusion"].labels, facts.summary["synthetic"]
    mark = {"synthetic": True} if synthetic else {}

    def table(name: str, header: list[str], rows: list[list[object]]) -> None:
        write_text(folder / name, as_csv([*header, *mark], ([*row, *mark.values()] for row in rows)))

    write_json(folder / "metrics.json", metrics(models, synthetic))
    table(
        "scores.csv",
        ["model", *models["fusion"].details, "without_repeats", "caveats"],
        [
            [n, *m.details.values(), without_repeats(m, facts.repeated)[0], "; ".join(adaptation * m.adapted + caveats)]
            for n, m in models.items()
        ],
    )
    by_class = {name: labels.task.by_output(model.tallies.total) for name, model in models.items()}
    rows: list[list[object]] = [
        [name, label, *(values[number].item() for values in columns.values())]
        for name, columns in by_class.items()
        for number, label in enumerate(labels.task.outputs)
    ]
    table("classes.csv", ["model", "class", *by_class["fusion"]], rows)
    rows = [[name, *subgroup_tables.record(subgroup)] for name, own in subgroups.items() for subgroup in own]
    table("subgroups.csv", ["model", *subgroup_tables.FIELDS], rows)
    write_text(folder / "problems.csv", as_csv(Problem._fields, facts.problems))
    unlabelled = np.flatnonzero(np.isnan(labels.all_targets[:, 0]))
    for name, positions in (("predictions.csv", labels.positions), ("unlabelled.csv", unlabelled)):
        write_text(folder / name, _predictions(models, facts.columns, positions))
    for name, text in plots.files(models, synthetic).items():
        write_text(folder / "plots" / name, text)


def _predictions(models: Models, extra: dict[str, list[str]], positions: np.ndarray) -> str:
    """Every model's answer, the fusion model's probabilities or intervals, and the manifest's other columns."""
    labels, given = models["fusion"].labels, {}
    for name, model in models.items():
        given[name] = model.predictions.values[:, positions].mean(0), model.predictions.rules[positions]
    columns: dict[str, list[Any]] = {
        name: labels.trained.answers(labels.trained.decide(*given[name])) for name in models
    }
    columns |= {title: values.tolist() for title, values in labels.trained.columns(*given["fusion"]).items()}
    for title, cells in extra.items():
        # A model's name is taken even in a run without that model, since `compare` finds the models by name.
        while title in (*CLIP_FIELDS, *ORDER, *columns):
            title = f"manifest.{title}"
        columns[title] = [cells[position] for position in positions]
    clips = (labels.all_rows[position] for position in positions)
    rows = (
        [row.id, row.label, row.speaker, row.group, row.fold or (0 if row.label else ""), *cells]
        for row, *cells in zip(clips, *columns.values(), strict=True)
    )
    return as_csv([*CLIP_FIELDS, *columns], rows)
