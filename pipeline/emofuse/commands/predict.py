"""`emofuse predict`."""

import json
from argparse import Namespace
from dataclasses import asdict
from typing import TYPE_CHECKING

from emofuse.commands import loading
from emofuse.corpus.targets import split_values
from emofuse.errors import UserError
from emofuse.experiments.scratch import parse_changes
from emofuse.inference.utterances import MARKS, Prediction
from emofuse.progress import say, warn
from emofuse.settings import Settings
from emofuse.tabular import as_csv, as_text, percent, printable

if TYPE_CHECKING:
    from emofuse.inference.model import Model

SHOWN = 60  # characters from the end of an input's name
Grid = tuple[list[str], list[list[str]]]


def run(arguments: Namespace) -> None:
    if not arguments.files and not arguments.text:
        raise UserError("Give a video or audio FILE, a folder, a manifest, or --text.")
    changes = parse_changes(arguments.changes)
    for name in (name for name in changes if name.partition(".")[0] != "corpus"):
        raise UserError(f"The saved model decides {name}. Here -S takes only corpus.*, for reading a manifest.")
    reading = Settings().changed(changes).corpus
    model = loading.model(arguments)
    from emofuse.inference import inputs

    if arguments.reference:
        batches = inputs.read(arguments.reference, [], reading, model.extractors)
        model = model.adapted_to(utterance for batch in batches for utterance in batch.utterances)
    results: list[tuple[str, Prediction]] = []
    for batch in inputs.read(arguments.files, arguments.text, reading, model.extractors):
        results += zip(batch.names, model.predict_dialogues(batch.utterances, batch.turns), strict=True)
    if model.synthetic:
        warn("This model was trained on synthetic demo data, so its answers say nothing about real people.")
    if arguments.reference and model.adapts and not any(prediction.adapted_from for _, prediction in results):
        warn("No reference clip is of an input's speaker, so nothing is adapted.")
    if arguments.json:
        unused = {"probabilities"} if model.task == "regression" else {"values", "intervals"}
        for name, prediction in results:
            fields = {field: value for field, value in asdict(prediction).items() if field not in unused}
            say(json.dumps({"input": name, **fields}, ensure_ascii=False))
    elif arguments.csv:
        rows = ([name, *model.cells(p), *p.marks] for name, p in results)
        print(as_csv(["input", *model.columns, *MARKS], rows), end="")
    else:
        header, cells = (_values if model.task == "regression" else _probabilities)(model, results)
        for place, title in enumerate(MARKS):  # each only where it has something to say
            if any(marks := [prediction.marks[place] for _, prediction in results]):
                header, cells = [*header, title], [[*own, str(m or "-")] for own, m in zip(cells, marks, strict=True)]
        say(as_text(header, cells, left=1 if model.task == "regression" else 2))
    for name, prediction in results:
        for problem in prediction.problems:
            warn(printable(f"{name[-SHOWN:]}: {problem}"))
    if failed := sum(prediction.unread for _, prediction in results):
        raise UserError(
            f"{failed} of {len(results)} inputs held nothing that this model reads ({', '.join(model.modalities)})."
        )


def _probabilities(model: Model, results: list[tuple[str, Prediction]]) -> Grid:
    return ["input", *model.columns], [
        [name[-SHOWN:], *(f"{percent(cell)}%" if isinstance(cell, float) else cell or "-" for cell in model.cells(p))]
        for name, p in results
    ]


def _values(model: Model, results: list[tuple[str, Prediction]]) -> Grid:
    def cells(prediction: Prediction) -> list[str]:
        if prediction.label is None:
            return ["-"] * (2 * len(model.classes) + len(model.modalities))
        edges = ((prediction.values[name], *prediction.intervals[name]) for name in model.classes)
        own = (split_values(prediction.modalities[m]) if m in prediction.modalities else {} for m in model.modalities)
        return [
            *(cell for value, low, high in edges for cell in (f"{value:.2f}", f"{low:.2f} to {high:.2f}")),
            *(", ".join(f"{value:.2f}" for value in values.values()) or "-" for values in own),
        ]

    header = [title for name in model.classes for title in (name, "90% interval")]
    return ["input", *header, *model.modalities], [[name[-SHOWN:], *cells(p)] for name, p in results]
