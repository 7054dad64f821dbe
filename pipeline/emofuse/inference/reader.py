"""From utterances to features, with the pipeline's own preparation and extractors but without its store."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from emofuse.cache import feature_files, precomputed
from emofuse.corpus.clips import Source, canonical
from emofuse.errors import AbsentError, UserError, suggest
from emofuse.extractors.base import Extractor
from emofuse.extractors.text.passages import turns
from emofuse.inference.utterances import Utterance
from emofuse.parallel import cores, in_threads
from emofuse.prepare.preparation import Preparation
from emofuse.progress import bar
from emofuse.settings import Modality
from emofuse.settings.corpus import CorpusSettings
from emofuse.settings.section import Context


@dataclass
class Reading:
    features: dict[str, np.ndarray] = field(default_factory=dict)
    transcript: str = ""
    machine_made: bool = False
    problems: list[str] = field(default_factory=list)
    notes: dict[Modality, dict[str, Any]] = field(default_factory=dict)  # those of each modality's preparation


@dataclass
class Reader:
    """`contexts` names the tuned extractors, with the turns that each was tuned to read beside a clip.

    `supplied` has the recorded spec of each extractor whose features come with the utterance.
    """

    preparations: dict[Modality, Preparation]
    extractors: dict[str, Extractor]
    contexts: dict[str, Context] = field(default_factory=dict)
    supplied: dict[str, dict[str, Any]] = field(default_factory=dict)

    def read(self, utterances: list[Utterance], dialogues: list[list[int]] | None = None) -> list[Reading]:
        """Only features are kept, so memory does not grow with the media. Without `dialogues`, each stands alone."""
        readings = [self._supplied(utterance) for utterance in utterances]
        tasks = [(*pair, modality) for pair in zip(utterances, readings, strict=True) for modality in self.preparations]
        threads = max(cores(), len(self.preparations))  # so that a single clip's modalities all start at once
        with bar(len(tasks), "reading", "part") as progress:
            found = in_threads(lambda task: self._read(*task), tasks, threads)
            for problems, (_, reading, _) in zip(found, tasks, strict=True):
                reading.problems += [problem for problem in problems if problem not in reading.problems]
                progress.update()
        for name, context in self.contexts.items():
            for dialogue in dialogues or [[position] for position in range(len(readings))]:
                spoken = [position for position in dialogue if readings[position].transcript]
                lines = [(canonical(utterances[n].speaker), readings[n].transcript) for n in spoken]
                for turn, rows in self.extractors[name].run(turns(lines, context)):
                    readings[spoken[turn]].features[name] = rows
        return readings

    def _supplied(self, utterance: Utterance) -> Reading:
        for name in utterance.features.keys() - self.supplied.keys():
            hint = suggest(name, self.supplied) if self.supplied else "It computes all of its own."
            raise UserError(f"This model takes no features named '{name}'. {hint}")
        reading = Reading()
        for name, spec in self.supplied.items():
            absent = "computed elsewhere and not given (as Utterance.features), so it is masked"
            reading.features[name], problem = supplied_steps(utterance.features.get(name), spec, absent)
            reading.problems += [f"{name}: {problem}"] if problem else []
        return reading

    def _read(self, utterance: Utterance, reading: Reading, modality: Modality) -> list[str]:
        preparation = self.preparations[modality]
        file = utterance.file if modality == "video" else utterance.audio or utterance.file
        if modality == "text" and utterance.text.strip():
            source = Source("", utterance.text)
        elif file and (modality != "text" or preparation.helper):
            source = Source("", "", str(file), "", utterance.start, utterance.end)
        else:
            return []
        prepared = preparation.prepare(source, Path.cwd())
        reading.notes[modality] = prepared.notes
        if prepared.arrays:
            clip = preparation.unpack(prepared)
            if modality == "text":
                reading.transcript, reading.machine_made = clip.text, bool(source.path)
            for name, extractor in self.extractors.items():
                if extractor.spec.modality == modality and name not in self.contexts:
                    reading.features[name] = next(extractor.run([clip]))[1]
        return [problem.removeprefix(f"{source.path}: ") for problem in prepared.notes["problems"]]


def supplied_steps(given: Any, spec: dict[str, Any], absent: str) -> tuple[np.ndarray, str | None]:
    """A clip's features that were computed elsewhere, and their problem. There are no steps if they are masked."""
    try:
        if given is None:
            raise AbsentError(absent)
        return precomputed.complete(_steps(given, spec["name"], spec), spec["columns"])
    except AbsentError as error:
        return np.zeros((0, spec["width"]), np.float32), str(error)


def _steps(given: Any, name: str, spec: dict[str, Any]) -> np.ndarray:
    if isinstance(given, str | Path):
        file = feature_files.read_clip(Path(given), CorpusSettings(), tuple(spec["columns"]))
        steps = feature_files.in_order(file, spec["columns"], str(given))[""]
    else:
        steps = feature_files.as_steps(np.asarray(given), name)
    if len(steps) and steps.shape[1] != spec["width"]:
        raise UserError(f"{name} must have the shape (steps, {spec['width']}), not {steps.shape}.")
    return steps
