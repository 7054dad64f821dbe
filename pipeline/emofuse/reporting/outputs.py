"""The report's data files: metrics, predictions, problems and the sources of DVC's plots."""

from pathlib import Path
from typing import Any

import numpy as np

from emofuse.corpus.clips import Problem
from emofuse.evaluation.scores import Evaluation
from emofuse.files import write_json, write_text
from emofuse.reporting.corpus_facts import CorpusFacts
from emofuse.reporting.verdict import Models, without_repeats
from emofuse.tabular import as_csv


def mean_curve(model: Evaluation) -> np.ndarray:
    """The training and dev loss of each epoch, over the folds. One that stopped early is held at its last epoch."""
    curves = model.predictions.notes["curves"]
    longest = max(map(len, curves))
    return np.asarray(np.mean([curve + curve[-1:] * (longest - len(curve)) for curve in curves], 0))


def metrics(models: Models, synthetic: bool) -> dict[str, dict[str, float]]:
    mark = {"synthetic": True} if synthetic else {}
    return {
        name: {key: round(value, 4) for key, value in model.summary.items()} | {"clips": len(model.labels.rows)} | mark
        for name, model in models.items()
    }


def write(folder: Path, models: Models, facts: CorpusFacts, caveats: list[str]) -> None:
    labels, synthetic = models["fusion"].labels, facts.summary["synthetic"]
    mark = {"synthetic": True} if synthetic else {}

    def table(name: str, header: list[str], rows: list[list[object]]) -> None:
        write_text(folder / name, as_csv([*header, *mark], ([*row, *mark.values()] for row in rows)))

    write_json(folder / "metrics.json", metrics(models, synthetic))
    table(
        "scores.csv",
        ["model", *models["fusion"].details, "without_repeats", "caveats"],
        [
            [n, *m.details.values(), without_repeats(m, facts.repeated)[0], "; ".join(caveats)]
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
    write_text(folder / "problems.csv", as_csv(Problem._fields, facts.problems))
    write_text(folder / "predictions.csv", _predictions(models, labels.positions))
    write_text(folder / "unlabelled.csv", _predictions(models, np.flatnonzero(np.isnan(labels.all_targets[:, 0]))))
    for name, model in models.items():
        stem = f"{name}-synthetic" if synthetic else name
        if name != "majority":
            pairs = zip((row.label for row in labels.rows), labels.task.answers(model.decisions), strict=True)
            write_text(folder / "plots" / "confusion" / f"{stem}.csv", as_csv(["actual", "predicted"], pairs))
        if "curves" in model.predictions.notes:
            epochs = [[epoch, *values] for epoch, values in enumerate(mean_curve(model).round(4).tolist(), 1)]
            write_text(
                folder / "plots" / "learning" / f"{stem}.csv", as_csv(["epoch", "train_loss", "dev_loss"], epochs)
            )


def _predictions(models: Models, positions: np.ndarray) -> str:
    """Every model's answer, and the fusion model's probabilities or intervals."""
    labels, given = models["fusion"].labels, {}
    for name, model in models.items():
        given[name] = model.predictions.values[:, positions].mean(0), model.predictions.rules[positions]
    columns: dict[str, list[Any]] = {
        name: labels.trained.answers(labels.trained.decide(*given[name])) for name in models
    }
    columns |= {title: values.tolist() for title, values in labels.trained.columns(*given["fusion"]).items()}
    clips = (labels.all_rows[position] for position in positions)
    rows = (
        [row.id, row.label, row.speaker, row.group, row.fold or (0 if row.label else ""), *cells]
        for row, *cells in zip(clips, *columns.values(), strict=True)
    )
    return as_csv(["id", "label", "speaker", "group", "fold", *columns], rows)
