"""`emofuse predict`."""

import json
from argparse import Namespace
from dataclasses import asdict
from itertools import zip_longest
from pathlib import Path

from emofuse.corpus.tables import read_text
from emofuse.errors import UserError
from emofuse.inference.utterances import Utterance
from emofuse.progress import say, warn
from emofuse.project import Project
from emofuse.tabular import as_csv, as_text, percent


def run(arguments: Namespace) -> None:
    files, texts = [Path(file) for file in arguments.files], arguments.text
    if not files and not texts:
        raise UserError("Give a video or audio FILE, or --text.")
    if files and texts and len(files) != len(texts):
        raise UserError(
            f"There are {len(files)} files and {len(texts)} texts. Give --text once for each file, in order."
        )
    texts = texts or [
        read_text(beside, "utf-8") if (beside := file.with_suffix(".txt")).is_file() else "" for file in files
    ]
    names = arguments.files or texts
    from emofuse.inference.model import Model

    model = Model(Path(arguments.model or Project.find().models), arguments.transcribe)
    predictions = model.predict_many(Utterance(file, text) for text, file in zip_longest(texts, files))
    if model.synthetic:
        warn("This model was trained on synthetic demo data, so its answers say nothing about real people.")
    if arguments.json:
        for name, prediction in zip(names, predictions, strict=True):
            say(json.dumps({"input": name, **asdict(prediction)}, ensure_ascii=False))
    elif arguments.csv:
        print(
            as_csv(
                ["input", *model.columns], ([name, *model.cells(p)] for name, p in zip(names, predictions, strict=True))
            ),
            end="",
        )
    else:
        rows = (
            [name[-60:], *(f"{percent(c)}%" if isinstance(c, float) else c or "-" for c in model.cells(p))]
            for name, p in zip(names, predictions, strict=True)
        )
        say(as_text(["input", *model.columns], rows, left=2))
    for name, prediction in zip(names, predictions, strict=True):
        for problem in prediction.problems:
            warn(f"{name[-60:]}: {problem}")
    if failed := sum(prediction.label is None for prediction in predictions):
        raise UserError(
            f"{failed} of {len(names)} inputs held nothing that this model reads ({', '.join(model.modalities)})."
        )
