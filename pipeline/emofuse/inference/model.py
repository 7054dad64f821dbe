"""A model folder, ready for new clips. Everything comes from the folder, and nothing from params.yaml."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from emofuse.corpus.clips import canonical
from emofuse.errors import UserError
from emofuse.inference.reader import Reading
from emofuse.inference.restore import restore
from emofuse.inference.saved import SavedModel, answers
from emofuse.inference.utterances import Prediction, Utterance
from emofuse.models.data import ArrayFeatures, Dialogues
from emofuse.models.estimator import Estimator

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


class Model:
    """`folder` is a project's `models`, for its fusion model, or `models/fusion` or `models/mnn`."""

    def __init__(self, folder: Path, transcribe: bool = False) -> None:
        self._saved = saved = SavedModel(folder)
        self._estimator = saved.estimator
        self.task = self._estimator.task.name
        self.classes = list(self._estimator.task.outputs)  # or the targets of a regression
        self.synthetic, self.modalities, self.extractors = saved.synthetic, saved.modalities, saved.records
        self._reader = restore(saved.records, saved.path.parent, saved.root, transcribe)

    def predict(
        self,
        file: str | Path | None = None,
        text: str = "",
        start: float | None = None,
        end: float | None = None,
        features: Mapping[str, "ArrayLike | Path"] | None = None,
    ) -> Prediction:
        """Label one video or audio file, one text, or a file with its transcript. `features` are as in `Utterance`."""
        prediction = self.predict_many([Utterance(file, text, start, end, features=features or {})])[0]
        if prediction.label is None:
            cause = "; ".join(prediction.problems) or f"this model reads {', '.join(self.modalities)}"
            raise UserError(f"Nothing to predict from in {file or 'the text'}: {cause}.")
        return prediction

    def predict_many(self, utterances: Iterable[Utterance], dialogue: bool = False) -> list[Prediction]:
        """With `dialogue`, the utterances are one conversation in order, which a model with context reads as such."""
        given = list(utterances)
        return self.predict_dialogues(
            given, [list(range(len(given)))] if dialogue else [[n] for n in range(len(given))]
        )

    def predict_dialogues(self, utterances: list[Utterance], turns: list[list[int]]) -> list[Prediction]:
        """`turns` has the positions of each conversation's utterances, in order."""
        readings = self._reader.read(utterances, turns)
        dialogues, singles = Dialogues(turns, [canonical(u.speaker) for u in utterances]), self._saved.singles
        fused = _predict(self._estimator, readings, dialogues, self.modalities)
        own = {m: _predict(single, readings, dialogues, [m]) for m, single in singles.items()}
        return [
            Prediction(
                _answer(self._estimator, fused[n]),
                modalities={m: _answer(singles[m], values[n]) for m, values in own.items() if n in values},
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
        margins = zip(values.items(), self._estimator.rules["fusion"].tolist(), strict=True)
        return {"values": values, "intervals": {name: (round(v - m, 6), round(v + m, 6)) for (name, v), m in margins}}

    def _details(self, prediction: Prediction) -> dict[str, float | None]:
        figures = prediction.probabilities or prediction.values
        values = np.array([[figures.get(name, np.nan) for name in self.classes]])
        columns = self._estimator.task.columns(values, self._estimator.rules["fusion"])
        return {title: column.item() if figures else None for title, column in columns.items()}

    @property
    def columns(self) -> list[str]:
        """The header for `cells`."""
        return ["label", *self._details(Prediction(None)), *self.modalities]

    def cells(self, prediction: Prediction) -> list[str | float | None]:
        return [prediction.label, *self._details(prediction).values(), *map(prediction.modalities.get, self.modalities)]


def _answer(estimator: Estimator, predicted: np.ndarray) -> str:
    return estimator.task.answers(estimator.task.decide(predicted[None], estimator.rules["fusion"]))[0]


def _predict(
    estimator: Estimator, readings: list[Reading], dialogues: Dialogues, modalities: Sequence[str]
) -> dict[int, np.ndarray]:
    """The mean over seeds, from these modalities alone, by the position of each reading that has any of them."""
    if not readings:
        return {}
    nothing = np.zeros(0, np.float32)
    sources = {
        name: ArrayFeatures([reading.features.get(name, nothing) for reading in readings], len(probe.mean))
        for name, probe in estimator.probes.items()
    }
    rows, present = answers(estimator, sources, dialogues, modalities)
    return dict(zip(np.flatnonzero(present).tolist(), rows["fusion"].mean(0)[present], strict=True))
