"""The data of the page's error browser, which templates/browser.js reads."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from emofuse.evaluation.scores import Evaluation
from emofuse.reporting.corpus_facts import CorpusFacts
from emofuse.reporting.verdict import Models
from emofuse.tasks import Multilabel, Regression

BROWSED = 20_000  # clips, errors first
TEXT_CHARACTERS = 600


class Answers(NamedTuple):
    """For each clip. A label or answer is a list: of class numbers, or of each target's value.

    `details` stand under the answer: probabilities in percent, or each target's error. The clips with the
    highest `rank` come first, among the wrong ones and then among the right.
    """

    labels: list[list[Any]]
    answers: list[list[Any]]
    details: list[list[Any]]
    wrong: np.ndarray
    rank: np.ndarray


def data(models: Models, facts: CorpusFacts, strip: Callable[[str], str] | None) -> dict[str, Any]:
    labels, attention = models["fusion"].labels, models["network"].predictions.attention
    read = {Regression.name: _numbers, Multilabel.name: _classes}.get(labels.task.name, _one_class)
    given = {name: read(model) for name, model in models.items()}
    clips = []
    for place in np.lexsort((-given["fusion"].rank, ~given["fusion"].wrong))[:BROWSED].tolist():
        row = labels.rows[place]
        text = facts.texts.get(row.id, "")[:TEXT_CHARACTERS] if strip else ""
        clips.append(
            {
                "id": row.id,
                "speaker": row.speaker,
                "label": given["fusion"].labels[place],
                "text": f"{text} (machine-made)" if text and row.id in facts.facts["text"] else text,
                "strip": strip(row.id) if strip else "",
                "answers": [[own.answers[place], own.details[place], int(own.wrong[place])] for own in given.values()],
                "attention": [_percent(weights[labels.positions[place]]) for weights in attention.values()],
            }
        )
    return {
        "numeric": isinstance(labels.task, Regression),
        "outputs": labels.task.outputs,
        "models": list(models),
        "pairs": list(attention),
        "clips": clips,
        "scored": len(labels.rows),
    }


def _one_class(model: Evaluation) -> Answers:
    """The most confident come first."""
    truth, answers = (values.argmax(1)[:, None] for values in (model.labels.targets, model.decisions))
    confidence = np.take_along_axis(model.values, answers, 1)
    return Answers(truth.tolist(), answers.tolist(), _percent(confidence), (truth != answers)[:, 0], confidence[:, 0])


def _classes(model: Evaluation) -> Answers:
    """An answer is wrong if it lacks or adds any class. Those whose probabilities are furthest off come first."""
    truth, answers = ([own.nonzero()[0].tolist() for own in sets] for sets in (model.labels.targets, model.decisions))
    details = [[percents[n] for n in own] for percents, own in zip(_percent(model.values), answers, strict=True)]
    wrong = np.array([label != answer for label, answer in zip(truth, answers, strict=True)])
    distance = np.abs(model.values - model.labels.targets[:, : model.values.shape[1]]).sum(1)
    return Answers(truth, answers, details, wrong, distance)


def _numbers(model: Evaluation) -> Answers:
    """An answer is wrong if an interval misses its true value. The largest errors, in deviations, come first."""
    truth = model.labels.targets
    errors, scaled = model.values - truth, model.labels.task.scaled_to(truth)
    distance = np.abs(scaled.encode(model.values) - scaled.encode(truth)).sum(1)
    decimals = max(2 - int(np.log10(np.ptp(truth, 0).min() or 1)), 0)
    answers, details = (values.astype(float).round(decimals).tolist() for values in (model.values, errors))
    return Answers(truth.round(decimals).tolist(), answers, details, ~(np.abs(errors) <= model.rules).all(1), distance)


def _percent(shares: np.ndarray) -> Any:
    return (100 * shares).round().astype(int).tolist()
