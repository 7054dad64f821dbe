"""A model folder, ready for new clips. Everything comes from the folder, and nothing from params.yaml."""

from collections.abc import Iterable
from pathlib import Path

from emofuse.corpus.clips import Row, canonical
from emofuse.errors import UserError
from emofuse.inference.restore import restore
from emofuse.inference.saved import SavedNetwork
from emofuse.inference.utterances import Prediction, Utterance
from emofuse.settings import MODALITIES
from emofuse.training.conversations import Conversations


class Model:
    """`folder` is a project's `models`, for its fusion model, or `models/fusion` or `models/mnn`."""

    def __init__(self, folder: Path, transcribe: bool = False) -> None:
        folder = folder.resolve()
        path = next(
            (p for name in ("fusion/fusion", "fusion", "mnn") if (p := folder / f"{name}.json").is_file()), None
        )
        if path is None:
            raise UserError(f"{folder} holds no model. Run `dvc repro`, or give a copy of a project's models folder.")
        self._network = SavedNetwork(path)
        description = self._network.description
        self.classes: list[str] = description["classes"]
        self.synthetic: bool = description["synthetic"]
        self.modalities = [modality for modality in MODALITIES if modality in self._network.plan.widths]
        siblings = {modality: path.parents[1] / "unimodal" / f"{modality}.json" for modality in self.modalities}
        singles = {modality: SavedNetwork(file) for modality, file in siblings.items() if file.is_file()}
        # Without its unimodal sibling, a modality's own answer is this model's on that modality alone.
        self._singles = {m: single for m, single in singles.items() if self._matches(single)}

        root = path.parents[2] if len(path.parents) > 2 else Path.cwd()
        self._reader = restore(description["extractors"], path.parent, root, transcribe)

    def _matches(self, single: SavedNetwork) -> bool:
        ours, theirs = self._network.description, single.description
        return theirs["classes"] == ours["classes"] and all(
            ours["extractors"].get(n) == by for n, by in theirs["extractors"].items()
        )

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
        rows = [
            Row(str(n), "", canonical(u.speaker), "all" if dialogue else "", n, "", "", "") for n, u in enumerate(given)
        ]
        clips = [reading.features for reading in readings]
        fused = self._network.probabilities(clips, Conversations(rows, self._network.plan.context))
        own = {}
        for modality in self.modalities:
            network = self._singles.get(modality, self._network)
            names = [stream.name for stream in network.plan.streams if stream.modality == modality]
            alone = [{name: clip[name] for name in names if name in clip} for clip in clips]
            answers = network.probabilities(alone, Conversations(rows, network.plan.context)).argmax(1)
            own[modality] = [
                self.classes[answer] if network.reads(clip) else "" for answer, clip in zip(answers, alone, strict=True)
            ]
        return [
            Prediction(
                self.classes[fused[n].argmax()],
                dict(zip(self.classes, fused[n].round(6).tolist(), strict=True)),
                {modality: answers[n] for modality, answers in own.items() if answers[n]},
                reading.transcript,
                reading.machine_made,
                reading.problems,
            )
            if self._network.reads(reading.features)
            else Prediction(None, problems=reading.problems)
            for n, reading in enumerate(readings)
        ]

    @property
    def columns(self) -> list[str]:
        """The header for `cells`."""
        return ["label", *(f"p({label})" for label in self.classes), *self.modalities]

    def cells(self, prediction: Prediction) -> list[str | float | None]:
        return [
            prediction.label,
            *map(prediction.probabilities.get, self.classes),
            *map(prediction.modalities.get, self.modalities),
        ]
