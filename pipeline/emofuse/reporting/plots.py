"""reports/plots: the data of `dvc plots show`. One dvc.yaml serves all tasks, so each task fills every folder."""

import re
from collections.abc import Iterable, Iterator

import numpy as np

from emofuse.evaluation.scores import Evaluation
from emofuse.reporting.axes import Axis
from emofuse.reporting.verdict import Models
from emofuse.tabular import Cells, as_csv
from emofuse.tasks import Multilabel, Regression

HEADERS = {
    "confusion": ["actual", "predicted"],
    "calibration": ["predicted", "observed"],
    "learning": ["epoch", "train_loss", "dev_loss"],
}
Series = Iterator[tuple[str, Iterable[Cells]]]  # what follows the model's name in a file's name, and the file's lines


def files(models: Models, synthetic: bool) -> dict[str, str]:
    """Each file's path under reports/plots, and its text."""
    series = {
        "confusion": {name: _confusion(model) for name, model in models.items() if name != "majority"},
        "calibration": {"fusion": _calibration(models["fusion"])},
        "learning": {name: _learning(model) for name, model in models.items() if "curves" in model.predictions.notes},
    }
    return {
        f"{folder}/{name}{suffix}{'-synthetic' * synthetic}.csv": as_csv(header, lines)
        for folder, header in HEADERS.items()
        for name, own in series[folder].items()
        for suffix, lines in own
    }


def _confusion(model: Evaluation) -> Series:
    """Numbers are counted in ranges, and each class of a multilabel task is present or absent."""
    labels, task = model.labels, model.labels.task
    if isinstance(task, Regression):
        for suffix, truth, values in _by_target(model):
            cuts = Axis.over("", truth.min(), truth.max()).ticks[1:-1]
            # DVC's template sorts the names as text, so each starts with its number.
            names = [f"{number}: from {cut:g}" for number, cut in enumerate(cuts, 2)]
            names.insert(0, f"1: under {cuts[0]:g}" if cuts else "any")
            yield suffix, np.array(names)[np.digitize([truth, values], cuts).T].tolist()
    elif isinstance(task, Multilabel):
        states = [(f"{name}: no", f"{name}: yes") for name in task.outputs]
        given = task.targets(task.answers(model.decisions))
        pairs = np.stack([labels.targets, given], -1).astype(int).tolist()
        yield "", ([own[state] for state in pair] for clip in pairs for own, pair in zip(states, clip, strict=True))
    else:
        yield "", zip((row.label for row in labels.rows), task.answers(model.decisions), strict=True)


def _calibration(model: Evaluation) -> Series:
    """Each clip's predicted and true number, or the bins of a reliability diagram."""
    if isinstance(model.labels.task, Regression):
        for suffix, truth, values in _by_target(model):
            yield suffix, zip(values.tolist(), truth.tolist(), strict=True)
    else:
        yield "", (point for _, *point in model.labels.task.reliability(model.labels.targets, model.values))


def _learning(model: Evaluation) -> Series:
    """The training and dev loss of each epoch, over the folds. One that stopped early is held at its last epoch."""
    curves = model.predictions.notes["curves"]
    longest = max(map(len, curves))
    mean = np.mean([curve + curve[-1:] * (longest - len(curve)) for curve in curves], 0)
    yield "", ([epoch, *losses] for epoch, losses in enumerate(mean.round(4).tolist(), 1))


def _by_target(model: Evaluation) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    targets = model.labels.task.outputs
    for number, target in enumerate(targets):
        suffix = "-".join(["", str(number + 1), *re.findall(r"\w+", target[:40])])
        yield suffix * (len(targets) > 1), model.labels.targets[:, number], model.values[:, number]
