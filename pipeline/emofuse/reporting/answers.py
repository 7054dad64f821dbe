"""What a model answered for each scored clip, in the form that the page shows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from emofuse.evaluation.scores import Evaluation, Labels
from emofuse.reporting.glossary import modalities_of
from emofuse.tasks import Multilabel, Regression

Reading = tuple[list[list[Any]], list[list[Any]], np.ndarray, np.ndarray]  # the fields of `Answers` up to `absent`


@dataclass(frozen=True)
class Answers:
    """`given` has class numbers, or each target's value, and `details` their probabilities in percent, or errors.

    A clip that has none of the model's modalities is `absent`: it is scored on a guess, which is no answer to show.
    The higher a clip's `severity`, the worse its error would be.
    """

    given: list[list[Any]]
    details: list[list[Any]]
    missed: np.ndarray
    severity: np.ndarray
    absent: np.ndarray

    @classmethod
    def of(cls, name: str, model: Evaluation, present: dict[str, np.ndarray]) -> Answers:
        """`present` says for each modality in use which of the corpus's clips have it."""
        read = {Regression.name: _numbers, Multilabel.name: _classes}.get(model.labels.task.name, _one_class)
        has_input = np.any([present[modality] for modality in modalities_of(name) if modality in present], 0)
        return cls(*read(model), ~has_input[model.labels.positions])

    @property
    def wrong(self) -> np.ndarray:
        return self.missed & ~self.absent


def _one_class(model: Evaluation) -> Reading:
    answers = model.decisions.argmax(1)[:, None]
    confidence = np.take_along_axis(model.values, answers, 1)
    return answers.tolist(), percents(confidence), answers[:, 0] != model.labels.targets.argmax(1), confidence[:, 0]


def _classes(model: Evaluation) -> Reading:
    """An answer is wrong if it lacks or adds any class."""
    truth, answers = class_numbers(model.labels.targets), class_numbers(model.decisions)
    details = [[shares[n] for n in own] for shares, own in zip(percents(model.values), answers, strict=True)]
    wrong = np.array([label != answer for label, answer in zip(truth, answers, strict=True)])
    return answers, details, wrong, np.abs(errors(model)).sum(1)


def _numbers(model: Evaluation) -> Reading:
    """An answer is wrong if an interval misses its true value."""
    labels = model.labels
    differences = model.values - labels.targets
    answers, details = (rounded(labels, values).tolist() for values in (model.values, differences))
    return answers, details, (np.abs(differences) > model.rules).any(1), np.abs(errors(model)).sum(1)


def errors(model: Evaluation) -> np.ndarray:
    """Predictions less targets: in probability, or in standard deviations of each target."""
    targets = model.labels.targets[:, : model.values.shape[1]]
    task = model.labels.task.scaled_to(targets)
    return task.encode(model.values) - task.encode(targets)


def class_numbers(marks: np.ndarray) -> list[list[int]]:
    return [[number for number, mark in enumerate(clip) if mark == 1] for clip in marks.tolist()]


def rounded(labels: Labels, values: np.ndarray) -> np.ndarray:
    """To about a hundredth of the narrowest target's range."""
    return values.astype(float).round(max(2 - int(np.floor(np.log10(np.ptp(labels.targets, 0).min() or 1))), 0))


def percents(shares: np.ndarray) -> Any:
    return (100 * shares).round().astype(int).tolist()
