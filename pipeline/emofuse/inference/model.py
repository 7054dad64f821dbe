"""A model folder, ready for new clips. Everything comes from the folder, and nothing from params.yaml."""

from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from emofuse.corpus.clips import canonical
from emofuse.errors import UserError
from emofuse.hardware import one_thread
from emofuse.inference import speakers, unfamiliar
from emofuse.inference.reader import Reading
from emofuse.inference.restore import restore
from emofuse.inference.saved import SavedModel, answers, sources_of
from emofuse.inference.utterances import Prediction, Utterance
from emofuse.models.data import Dialogues, Speaker
from emofuse.models.estimator import Estimator
from emofuse.progress import warn
from emofuse.tabular import printable

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


class Model:
    """`folder` is a project's `models`, for its fusion model, or `models/fusion` or `models/mnn`.

    Unless it is to `answer_all`, it leaves out a modality that is unlike that of the training clips.
    """

    def __init__(self, folder: Path, transcribe: bool = False, answer_all: bool = False) -> None:
        self._saved = saved = SavedModel(folder)
        self._estimator, self._answer_all = saved.plain.estimator, answer_all
        self.task = self._estimator.task.name
        self.classes = list(self._estimator.task.outputs)  # or the targets of a regression
        self.synthetic, self.modalities, self.extractors = saved.synthetic, saved.modalities, saved.records
        self.adapts = saved.estimator.offsets is not None  # to speakers
        self._reader = restore(saved.records, saved.path.parent, saved.root, transcribe)
        self._references: list[tuple[str, Reading]] = []

    def adapted_to(self, references: Iterable[Utterance | str | Path]) -> Self:
        """This model, told what is usual for a speaker by unlabelled clips or files of theirs, which are read once."""
        self._saved.require_speaker_adaptation()
        if isinstance(references, str | Path):
            raise UserError("Give a list of reference clips, even for one.")
        if not self.adapts:
            warn("Adapting did not pay on this model's training speakers, so the reference clips change nothing.")
        given = [own if isinstance(own, Utterance) else Utterance(own) for own in references]
        readings, _ = self._read(given, [[position] for position in range(len(given))])
        usable = []
        for own, reading in zip(given, readings, strict=True):
            if _has_features(reading):
                usable.append((speakers.name_of(own), reading))
            else:
                warn(
                    printable(f"{own.file or own.audio or own.text} is no use as a reference: {self._cause(reading)}.")
                )
        if not usable:
            raise UserError("No reference clip holds anything to adapt from.")
        adapted = copy(self)
        adapted._references = self._references + usable
        return adapted

    def predict(
        self,
        file: str | Path | None = None,
        text: str = "",
        start: float | None = None,
        end: float | None = None,
        features: Mapping[str, ArrayLike | Path] | None = None,
    ) -> Prediction:
        """Label one video or audio file, one text, or a file with its transcript. `features` are as in `Utterance`."""
        prediction = self.predict_many([Utterance(file, text, start, end, features=features or {})])[0]
        if prediction.unread:
            raise UserError(f"Nothing to predict from in {file or 'the text'}: {self._cause(prediction)}.")
        return prediction

    def _cause(self, unread: Reading | Prediction) -> str:
        return "; ".join(unread.problems) or f"this model reads {', '.join(self.modalities)}"

    def predict_many(self, utterances: Iterable[Utterance], dialogue: bool = False) -> list[Prediction]:
        """With `dialogue`, the utterances are one conversation in order, which a model with context reads as such."""
        given = list(utterances)
        return self.predict_dialogues(
            given, [list(range(len(given)))] if dialogue else [[n] for n in range(len(given))]
        )

    def predict_dialogues(self, utterances: list[Utterance], turns: list[list[int]]) -> list[Prediction]:
        """`turns` has the positions of each conversation's utterances, in order."""
        return self._label(utterances, turns, *self._read(utterances, turns))

    def predict_recording(self, given: list[Utterance], count: int | None) -> list[tuple[Utterance, Prediction]]:
        """A recording's turns. To adapt to them, turns that name no speaker are sorted into `count` speakers."""
        if count:
            self._saved.require_speaker_adaptation()
        turns = [list(range(len(given)))]
        readings, marks = self._read(given, turns)
        unnamed = [n for n, own in enumerate(given) if not speakers.name_of(own) and _has_features(readings[n])]
        if self.adapts and unnamed:
            from emofuse.models.diarisation import cluster

            sources = sources_of(self._estimator, [readings[n].features for n in unnamed])
            guesses = dict(zip(unnamed, cluster(self._estimator.probes, sources, count), strict=True))
            given = [replace(u, speaker=f"guess {guesses[n] + 1}") if n in guesses else u for n, u in enumerate(given)]
        return list(zip(given, self._label(given, turns, readings, marks), strict=True))

    def _read(self, utterances: list[Utterance], turns: list[list[int]]) -> tuple[list[Reading], list[list[str]]]:
        """The features to use, and each clip's unfamiliar modalities."""
        readings = self._reader.read(utterances, turns)
        found = unfamiliar.find(self._estimator, readings) if readings else []
        for reading, lines in zip(readings, found, strict=True):
            reading.problems += [line + ", so it is left out" * (not self._answer_all) for line in lines.values()]
            for name, modality, *_ in () if self._answer_all else self._estimator.config.inputs:
                if modality in lines:
                    reading.features.pop(name, None)
        return readings, [list(lines) for lines in found]

    def _label(
        self, utterances: list[Utterance], turns: list[list[int]], readings: list[Reading], marks: list[list[str]]
    ) -> list[Prediction]:
        if not (count := len(readings)):
            return []
        names = [*map(speakers.name_of, utterances), *(name for name, _ in self._references)]
        read = [*readings, *(reading for _, reading in self._references)]
        voices = [canonical(u.speaker) for u in utterances] + names[count:]
        dialogues = Dialogues(turns + [[position] for position in range(count, len(read))], voices)
        groups = speakers.group(names, count, np.array(list(map(_has_features, read)))) if self.adapts else []
        others = speakers.sizes(groups, count)
        fields = {
            adapted: self._fields(self._saved if adapted else self._saved.plain, read, dialogues, groups)
            for adapted in set((others > 0).tolist())
        }
        # With nothing familiar to go by, the training clips' shares of the classes are all that is known.
        shares = self._estimator.task.activate(self._estimator.late.biases[0])
        unknown = {"label": None} | ({} if self.task == "regression" else self._figures(self._estimator, shares))
        return [
            Prediction(
                **fields[others[n] > 0].get(n, unknown if marks[n] else {"label": None}),
                transcript=reading.transcript,
                machine_transcript=reading.machine_made,
                problems=reading.problems,
                unfamiliar=marks[n],
                adapted_from=int(others[n]),
            )
            for n, reading in enumerate(readings)
        ]

    def _fields(
        self, saved: SavedModel, readings: list[Reading], dialogues: Dialogues, groups: list[Speaker]
    ) -> dict[int, dict[str, Any]]:
        """The answers in a `Prediction`, by the position of each reading that has features."""

        def predict(estimator: Estimator, modalities: Iterable[str]) -> dict[int, np.ndarray]:
            sources = sources_of(estimator, [reading.features for reading in readings])
            with one_thread():  # the networks are too small to gain from more
                rows, present = answers(estimator, sources, dialogues, list(modalities), speakers=groups)
            return dict(zip(np.flatnonzero(present).tolist(), rows["fusion"].mean(0)[present], strict=True))

        own = {modality: predict(single, [modality]) for modality, single in saved.singles.items()}
        return {
            n: {
                "label": _answer(saved.estimator, fused),
                "modalities": {m: _answer(saved.singles[m], values[n]) for m, values in own.items() if n in values},
                **self._figures(saved.estimator, fused),
            }
            for n, fused in predict(saved.estimator, self.modalities).items()
        }

    def _figures(self, estimator: Estimator, predicted: np.ndarray) -> dict[str, Any]:
        values = dict(zip(self.classes, predicted.astype(float).round(6).tolist(), strict=True))
        if self.task != "regression":
            return {"probabilities": values}
        margins = zip(values.items(), estimator.rules["fusion"].tolist(), strict=True)
        return {"values": values, "intervals": {name: (round(v - m, 6), round(v + m, 6)) for (name, v), m in margins}}

    def _details(self, prediction: Prediction) -> dict[str, float | None]:
        figures = prediction.probabilities or prediction.values
        values = np.array([[figures.get(name, np.nan) for name in self.classes]])
        estimator = self._saved.estimator if prediction.adapted_from else self._estimator
        columns = estimator.task.columns(values, estimator.rules["fusion"])
        return {title: column.item() if prediction.label is not None else None for title, column in columns.items()}

    @property
    def columns(self) -> list[str]:
        """The header for `cells`."""
        return ["label", *self._details(Prediction(None)), *self.modalities]

    def cells(self, prediction: Prediction) -> list[str | float | None]:
        return [prediction.label, *self._details(prediction).values(), *map(prediction.modalities.get, self.modalities)]


def _has_features(reading: Reading) -> bool:
    return any(map(len, reading.features.values()))


def _answer(estimator: Estimator, predicted: np.ndarray) -> str:
    return estimator.task.answers(estimator.task.decide(predicted[None], estimator.rules["fusion"]))[0]
