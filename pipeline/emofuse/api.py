"""The Python API. docs/python.md has examples, which run as tests."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from emofuse import hardware
from emofuse.cache.hdf5 import Features
from emofuse.errors import UserError, suggest
from emofuse.extractors import registry
from emofuse.extractors.building import build, gather
from emofuse.files import file_digest
from emofuse.inference.model import Model
from emofuse.inference.reader import Reader
from emofuse.inference.utterances import Prediction, Utterance
from emofuse.prepare.preparation import Preparation
from emofuse.progress import warn
from emofuse.settings import Settings, load

__all__ = ["Features", "Model", "Prediction", "UserError", "Utterance", "extract", "load_model", "read_features"]


def load_model(folder: str | Path = "models", transcribe: bool = False, answer_all: bool = False) -> Model:
    """Load a project's `models` folder, or a copy of it, with its extractors.

    With `answer_all`, input that is unlike the training clips is still marked, but gets the model's best guess.
    """
    return Model(Path(folder), transcribe, answer_all)


def read_features(path: str | Path) -> Features:
    """Open `features/MODALITY/NAME.h5`."""
    return Features(Path(path))


def extract(name: str, inputs: Iterable[str | Path], params: str | Path | None = None) -> list[np.ndarray]:
    """An extractor's (rows, width) in float32 for each media file or, for a text extractor, each text.

    An input that can't be used gets no rows, and a line on standard error. `params` is a
    params.yaml to take the settings from; without one the defaults apply.
    """
    if isinstance(inputs, str):
        raise UserError("Give a list of inputs, even for one.")
    settings, root = (load(Path(params)), Path(params).resolve().parent) if params else (Settings(), Path.cwd())
    specs = registry.known(settings)
    if name not in specs:
        raise UserError(f"'{name}' is not an extractor. {suggest(name, specs)}")
    spec = specs[name]
    if spec.fitted != "no":
        raise UserError(f"{name} is fitted to a corpus. Run the pipeline, and read its features with read_features.")
    if spec.file:
        raise UserError(f"{name} was computed elsewhere. Run the pipeline, and read its features with read_features.")
    extractor = build(gather(spec, root, file_digest, lambda: hardware.detect(settings.precision, bool(spec.graph))))
    reader = Reader({spec.modality: Preparation.of(spec.modality, settings, root, file_digest)}, {name: extractor})
    given = list(inputs)
    readings = reader.read(
        [Utterance(text=str(item)) if spec.modality == "text" else Utterance(item) for item in given]
    )
    for item, reading in zip(given, readings, strict=True):
        if name not in reading.features:
            warn(f"{item}: {'; '.join(reading.problems) or 'empty'}")
    width = next((reading.features[name].shape[1] for reading in readings if name in reading.features), spec.width)
    return [reading.features.get(name, np.zeros((0, width))).astype(np.float32) for reading in readings]
