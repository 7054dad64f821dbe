"""From utterances to features, with the pipeline's own preparation and extractors but without its store."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from emofuse.corpus.clips import Source, canonical
from emofuse.extractors.base import Extractor
from emofuse.extractors.text.passages import turns
from emofuse.inference.utterances import Utterance
from emofuse.parallel import in_threads
from emofuse.prepare.preparation import Preparation
from emofuse.progress import bar
from emofuse.settings import Modality
from emofuse.settings.section import Context


@dataclass
class Reading:
    features: dict[str, np.ndarray] = field(default_factory=dict)
    transcript: str = ""
    machine_made: bool = False
    problems: list[str] = field(default_factory=list)


@dataclass
class Reader:
    """`contexts` names the tuned extractors, with the turns that each was tuned to read beside a clip."""

    preparations: dict[Modality, Preparation]
    extractors: dict[str, Extractor]
    contexts: dict[str, Context] = field(default_factory=dict)

    def read(self, utterances: list[Utterance], dialogue: bool = False) -> list[Reading]:
        """Only features are kept, so memory does not grow with the media."""
        readings = [Reading() for _ in utterances]
        tasks = [(*pair, modality) for pair in zip(utterances, readings, strict=True) for modality in self.preparations]
        with bar(len(tasks), "reading", "part") as progress:
            for problems, (_, reading, _) in zip(in_threads(lambda task: self._read(*task), tasks), tasks, strict=True):
                reading.problems += [problem for problem in problems if problem not in reading.problems]
                progress.update()
        spoken = [
            (canonical(u.speaker), reading)
            for u, reading in zip(utterances, readings, strict=True)
            if reading.transcript
        ]
        for name, context in self.contexts.items():
            for talk in [spoken] if dialogue else [[turn] for turn in spoken]:
                for position, rows in self.extractors[name].run(
                    turns([(who, r.transcript) for who, r in talk], context)
                ):
                    talk[position][1].features[name] = rows
        return readings

    def _read(self, utterance: Utterance, reading: Reading, modality: Modality) -> list[str]:
        preparation = self.preparations[modality]
        if modality == "text" and utterance.text.strip():
            source = Source("", utterance.text)
        elif utterance.file and (modality != "text" or preparation.helper):
            source = Source("", "", str(utterance.file), "", utterance.start, utterance.end)
        else:
            return []
        prepared = preparation.prepare(source, Path.cwd())
        if prepared.arrays:
            clip = preparation.unpack(prepared)
            if modality == "text":
                reading.transcript, reading.machine_made = clip.text, bool(source.path)
            for name, extractor in self.extractors.items():
                if extractor.spec.modality == modality and name not in self.contexts:
                    reading.features[name] = next(extractor.run([clip]))[1]
        return [problem.removeprefix(f"{source.path}: ") for problem in prepared.notes["problems"]]
