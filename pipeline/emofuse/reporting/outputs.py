"""The report's data files: metrics, predictions, problems and the sources of DVC's plots."""

from pathlib import Path

import numpy as np

from emofuse.corpus.clips import Problem
from emofuse.files import write_json, write_text
from emofuse.reporting.evaluation import Evaluation
from emofuse.tabular import as_csv, as_text, percent
from emofuse.training import scores

Models = dict[str, Evaluation]
ORDER = ("fusion", "mnn", "video", "audio", "text", "bimodal", "svm", "majority")
CURVE = ("train_loss", "dev_loss", "dev_accuracy")


def mean_curve(model: Evaluation) -> np.ndarray:
    """(epochs, 3), over folds and seeds. A run that stopped early is held at its last epoch."""
    curves = model.result.notes["curves"]
    longest = max(map(len, curves))
    return np.asarray(np.mean([curve + curve[-1:] * (longest - len(curve)) for curve in curves], 0))


def write(folder: Path, models: Models, problems: list[Problem], synthetic: bool) -> None:
    truth = models["fusion"].truth
    mark = {"synthetic": True} if synthetic else {}

    def table(name: str, header: list[str], rows: list[list[object]]) -> None:
        write_text(folder / name, as_csv([*header, *mark], ([*row, *mark.values()] for row in rows)))

    metrics = {
        n: {k: round(v, 4) for k, v in m.summary.items()} | {"clips": len(truth.rows)} | mark for n, m in models.items()
    }
    write_json(folder / "metrics.json", metrics)
    table(
        "scores.csv",
        ["model", *models["fusion"].details],
        [[name, *model.details.values()] for name, model in models.items()],
    )
    by_class = {name: scores.by_class(model.tallies.sum(0)) for name, model in models.items()}
    rows: list[list[object]] = [
        [name, label, *(values[number].item() for values in columns.values())]
        for name, columns in by_class.items()
        for number, label in enumerate(truth.classes)
    ]
    table("classes.csv", ["model", "class", *by_class["fusion"]], rows)
    write_text(folder / "problems.csv", as_csv(Problem._fields, problems))
    write_text(folder / "predictions.csv", _predictions(models, truth.positions))
    write_text(folder / "unlabelled.csv", _predictions(models, np.flatnonzero(truth.all_labels < 0)))
    for name, model in models.items():
        stem = f"{name}-synthetic" if synthetic else name
        if name != "majority":
            pairs = [[row.label, truth.classes[answer]] for row, answer in zip(truth.rows, model.answers, strict=True)]
            write_text(folder / "plots" / "confusion" / f"{stem}.csv", as_csv(["actual", "predicted"], pairs))
        if model.result.notes["curves"]:
            epochs = [[epoch, *values] for epoch, values in enumerate(mean_curve(model).round(4).tolist(), 1)]
            write_text(folder / "plots" / "learning" / f"{stem}.csv", as_csv(["epoch", *CURVE], epochs))


def _predictions(models: Models, positions: np.ndarray) -> str:
    """Every model's answer, and the fusion model's probabilities."""
    truth = models["fusion"].truth
    probabilities = {name: model.result.probabilities[:, positions].mean(0) for name, model in models.items()}
    answers = zip(
        *([truth.classes[number] for number in values.argmax(1)] for values in probabilities.values()), strict=True
    )
    clips = (truth.all_rows[position] for position in positions)
    rows = (
        [row.id, row.label, row.speaker, row.group, row.roles.find("s") if row.label else "", *said, *sure]
        for row, said, sure in zip(clips, answers, probabilities["fusion"].tolist(), strict=True)
    )
    return as_csv(["id", "label", "speaker", "group", "fold", *models, *(f"p({label})" for label in truth.known)], rows)


def score_table(models: Models) -> tuple[list[str], list[list[str]]]:
    rows = [
        [
            name,
            percent(d["weighted_f1"]),
            f"{percent(d['low'])} to {percent(d['high'])}",
            percent(d["macro_f1"]),
            percent(d["accuracy"]),
        ]
        for name, d in ((name, model.details) for name, model in models.items())
    ]
    return ["model", "weighted F1", "95% interval", "macro F1", "accuracy"], rows


def closing_table(models: Models, synthetic: bool) -> str:
    title = f"Scores in percent on {len(models['fusion'].truth.rows):,} {'synthetic ' * synthetic}clips"
    return f"{title}\n{as_text(*score_table(models))}"
