"""A model folder, ready for new clips. Everything comes from the folder, and nothing from params.yaml."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from emofuse.corpus.clips import canonical
from emofuse.errors import UserError
from emofuse.inference.reader import Reading
from emofuse.inference.restore import restore
from emofuse.inference.utterances import Prediction, Utterance
from emofuse.models import storage
from emofuse.models.data import ArrayFeatures, Dialogues
from emofuse.models.estimator import Estimator
from emofuse.settings import MODALITIES


class Model:
    """`folder` is a project's `models`, for its fusion model, or `models/fusion` or `models/mnn`."""

    def __init__(self, folder: Path, transcribe: bool = False) -> None:
        folder = folder.resolve()
        path = next(
            (p for name in ("fusion/fusion", "fusion", "mnn") if (p := folder / f"{name}.json").is_file()), None
        )
        if path is None:
            raise UserError(f"{folder} holds no model. Run `dvc repro`, or give a copy of a project's models folder.")
        self._estimator, description = storage.read(path)
        self.task = self._estimator.task.name
        self.classes = list(self._estimator.task.outputs)  # or the targets of a regression
        self.synthetic: bool = description["synthetic"]
        self.modalities = [modality for modality in MODALITIES if modality in self._estimator.config.widths]
        # Without its unimodal sibling, a modality's own answer is this model's on that modality alone.
        self._singles = dict.fromkeys(self.modalities, self._estimator)
        for modality in self.modalities:
            if (sibling := path.parents[1] / "unimodal" / f"{modality}.json").is_file():
                single, own = storage.read(sibling)
                same = all(description["extractors"].get(name) == made for name, made in own["extractors"].items())
                if same and single.task.outputs == self._estimator.task.outputs:
                    self._singles[modality] = single
        root = path.parents[2] if len(path.parents) > 2 else Path.cwd()
        self._reader = restore(description["extractors"], path.parent, root, transcribe)

    def predict(
        self, file: str | Path | None = None, text: str = "", start: float | None = None, end: float | None = None
    ) -> Prediction:
        """Label one video or audio file, one text, or a file with its transcript."""
        prediction = self.predict_many([Utterance(file, text, start, end)])[0]
        if prediction.label is None:
            cause = "; ".join(prediction.problems) or f"this model reads {', '.join(self.modalities)}"
            raise UserError(f"Nothing to predict from in {file or 'the text'}: {cause}.")
        return prediction

    def predict_many(self, utterances: Iterable[Utterance], dialogue: bool = False) -> list[Prediction]:
        """With `dialogue`, the utterances are one conversation in order, which a model with context reads as such."""
        given = list(utterances)
        readings = self._reader.read(given, dialogue)
        turns = [list(range(len(given)))] if dialogue else [[n] for n in range(len(given))]
        dialogues = Dialogues(turns, [canonical(utterance.speaker) for utterance in given])
        fused = _predict(self._estimator, readings, dialogues, self.modalities)
        own = {m: _predict(single, readings, dialogues, [m]) for m, single in self._singles.items()}
        return [
            Prediction(
                _answer(self._estimator, fused[n]),
                modalities={m: _answer(self._singles[m], values[n]) for m, values in own.items() if n in values},
                transcript=reading.transcript,
                machine_transcript=reading.machine_made,
                problems=reading.problems,
                **self._figures(fused[n]),
            )
            if n in fused
            else Prediction(None, problems=reading.problems)
            for n, reading in enumerate(readings)
        ]

    def _figures(self, predicted: np.ndarray) -> dict[str, Any]:
        values = dict(zip(self.classes, predicted.astype(float).round(6).tolist(), strict=True))
        if self.task != "regression":
            return {"probabilities": values}
        margins = zip(values.items(), self._estimator.rule.tolist(), strict=True)
        return {"values": values, "intervals": {name: (round(v - m, 6), round(v + m, 6)) for (name, v), m in margins}}

    def _details(self, prediction: Prediction) -> dict[str, float | None]:
        figures = prediction.probabilities or prediction.values
        values = np.array([[figures.get(name, np.nan) for name in self.classes]])
        columns = self._estimator.task.columns(values, self._estimator.rule)
        return {title: column.item() if figures else None for title, column in columns.items()}

    @property
    def columns(self) -> list[str]:
        """The header for `cells`."""
        return ["label", *self._details(Prediction(None)), *self.modalities]

    def cells(self, prediction: Prediction) -> list[str | float | None]:
        return [prediction.label, *self._details(prediction).values(), *map(prediction.modalities.get, self.modalities)]


def _answer(estimator: Estimator, predicted: np.ndarray) -> str:
    return estimator.task.answers(estimator.task.decide(predicted[None], estimator.rule))[0]


def _predict(
    estimator: Estimator, readings: list[Reading], dialogues: Dialogues, modalities: Sequence[str]
) -> dict[int, np.ndarray]:
    """The mean over seeds, from these modalities alone, by the position of each reading that has any of them."""
    if not readings:
        return {}
    features, nothing = {}, np.zeros(0, np.float32)
    for name, modality, *_ in estimator.config.inputs:
        clips = [reading.features.get(name, nothing) if modality in modalities else nothing for reading in readings]
        features[name] = estimator.probes[name].transform(ArrayFeatures(clips, len(estimator.probes[name].mean)))
    wanted = np.flatnonzero(np.any([extracted.lengths for extracted in features.values()], 0))
    values = estimator.predict(features, dialogues, wanted).predictions["fusion"].mean(0)
    return dict(zip(wanted.tolist(), values, strict=True))
