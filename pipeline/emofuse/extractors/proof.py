"""Proving that changed code still gives a saved model the features that it was trained on.

A fixed sample goes through the preparation and the extractor, and a sketch of its features is kept with the model.
"""

from pathlib import Path
from typing import Any

import numpy as np

from emofuse import hardware
from emofuse.corpus.clips import Source
from emofuse.extractors.base import Extractor
from emofuse.extractors.locate import NO_WEIGHTS, identity
from emofuse.extractors.samples import TEXT, sample
from emofuse.extractors.text.passages import turns
from emofuse.files import fingerprint
from emofuse.prepare.preparation import Preparation
from emofuse.settings.section import Context

MEDIA = Path(__file__).with_name("sample.mkv")  # a drawn face and a hummed tone; saved models need it unchanged
MESSY_TEXT = "  She said: “It\u2019s NOT   ﬁne 😢 … 100% café!”"
SKETCH_SIZE = 64
# The relative error that rounding may leave on other hardware, or with other libraries.
TOLERANCE = {"float32": 0.003, "float16": 0.01, "bfloat16": 0.04, "int8": 0.12}


def sketch(extractor: Extractor, preparation: Preparation, context: Context = "none") -> dict[str, Any]:
    """The shape of the sample's features, and a random projection of them, which keeps distances."""
    spec = extractor.spec
    text = " ".join([TEXT, MESSY_TEXT, *extractor.known_words()])
    prepared = preparation.prepare(
        Source("", text) if spec.modality == "text" else Source("", "", MEDIA.name), MEDIA.parent
    )
    clips = [preparation.unpack(prepared) if prepared.arrays else sample(spec)]
    if spec.fitted == "labels":
        clips = turns([("ann", clips[0].text), ("bob", "Why?")], context)
    features = np.concatenate([rows for _, rows in sorted(dict(extractor.run(clips)).items())])
    values = np.arcsinh(np.nan_to_num(features.astype(np.float64)).ravel())  # so that no wide feature hides the rest
    random = np.random.RandomState(0)  # the generator whose stream numpy never changes
    signed = values * (2 * random.randint(2, size=len(values)) - 1)
    projection = np.bincount(random.randint(SKETCH_SIZE, size=len(values)), signed, SKETCH_SIZE)
    return {
        "shape": list(features.shape),
        "projection": [float(f"{value:.5g}") for value in projection],
        "precision": extractor.runtime.precision,
        "platform": _platform(extractor, preparation),
    }


def agree(stored: dict[str, Any], now: dict[str, Any]) -> bool:
    """On one platform rounding repeats itself, so even a fast precision is held to float32's tolerance."""
    repeats = all(stored[key] == now[key] for key in ("platform", "precision"))
    tolerance = TOLERANCE["float32"] if repeats else max(TOLERANCE[each["precision"]] for each in (stored, now))
    error = np.linalg.norm(np.subtract(stored["projection"], now["projection"]))
    return stored["shape"] == now["shape"] and bool(error <= tolerance * np.linalg.norm(stored["projection"]))


def _platform(extractor: Extractor, preparation: Preparation) -> str:
    if extractor.runtime.precision == "float32":
        return ""
    spec, runtime = extractor.spec, extractor.runtime
    libraries = identity(spec, NO_WEIGHTS)["libraries"], preparation.identity["libraries"]
    by_graph = spec.graph and runtime.precision == "int8"
    return fingerprint(hardware.cpu_features() if by_graph else hardware.describe(runtime.device), libraries)
