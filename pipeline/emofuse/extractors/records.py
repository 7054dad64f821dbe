"""`made_by`: what a feature file and a saved model record of an extractor.

Its keys and values are names that params.yaml uses, never those of our fields or modules. docs/extractors.md has it.
"""

from dataclasses import replace
from typing import Any

from emofuse.errors import UserError
from emofuse.extractors import registry
from emofuse.extractors.base import Parts
from emofuse.extractors.locate import identity
from emofuse.extractors.spec import Spec
from emofuse.prepare.preparation import Preparation
from emofuse.weights import Weights

VERSION = 2
Record = dict[str, Any]
# Version 1 named the class that computed the features.
VERSION_1_CLASSES = {
    "encoders:PatchGrid": "dinov2",
    "encoders:Pooled": "vit",
    "faces:FaceModel": "facenet",
    "whisper:Whisper": "whisper",
    "wav2vec2:Wav2Vec2": "wav2vec2",
    "handcrafted:Handcrafted": "handcrafted",
    "spectrogram:Spectrogram": "spectrogram",
    "deepspectrum:DeepSpectrum": "deepspectrum",
    "tfhub:Yamnet": "yamnet",
    "tfhub:Vggish": "vggish",
    "smile:MnnSet": "opensmile",
    "smile:Egemaps": "egemaps",
    "smile:Compare": "compare",
    "encoders:Encoder": "xlmr",
    "tuning:Tuned": "xlmr",
    "word_vectors:Word2Vec": "word2vec",
    "word_vectors:FastText": "fasttext",
    "word_vectors:Glove": "glove",
    "ngrams:Ngrams": "ngrams",
}


def describe(parts: Parts, preparation: Preparation | None) -> Record:
    """All but `fitted` and `sample`, which take work. Features from a file have no preparation."""
    spec = parts.spec
    made = identity(spec, Weights(parts.weights, parts.revision))
    source: Record = (
        {"file": spec.file}
        if spec.file
        else {
            "like": spec.like or spec.name,
            "model": spec.model,
            "layers": spec.layers,
            "side": spec.side,
            "grid": spec.grid,
        }
    )
    return {
        "version": VERSION,
        "spec": {
            "name": spec.name,
            "modality": spec.modality,
            "encoder": spec.encoder,
            "fitted": spec.fitted,
            **source,
        },
        "extractor": {
            "weights": parts.revision,
            "precision": parts.runtime.precision,
            "code": made["code"],
            "libraries": made["libraries"],
        },
        "preparation": preparation and preparation.identity,
        "fitted": None,
        "sample": None,
    }


def migrate(record: Record) -> Record:
    """Any record in today's schema. It keeps its `version`."""
    version = record.get("version", 1)
    if version > VERSION:
        raise UserError(f"{record['spec']['name']} was made by a newer emofuse. Upgrade to use it.")
    if version > 1:
        return record
    old = record["spec"]
    kept = {key: old[key] for key in ("name", "modality", "encoder", "fitted", "model", "layers", "side", "grid")}
    same_class = (spec.name for spec in registry.installed().values() if spec.code == old["code"])  # a project's own
    like = VERSION_1_CLASSES.get(old["code"]) or next(same_class, old["name"])
    return record | {"version": 1, "spec": kept | {"like": like}, "sample": None}


def spec_of(record: Record) -> Spec:
    """The spec of a migrated record that is not of a file."""
    saved = record["spec"]
    if (base := registry.installed().get(saved["like"])) is None:
        raise UserError(
            f"This model needs its project's own extractor, pipeline/emofuse/extractors/{saved['modality']}/"
            f"{saved['like']}.py. Use it in that project, or copy that file into this one."
        )
    return replace(
        registry.tuned(base) if saved["fitted"] == "labels" and base.fitted == "no" else base,
        name=saved["name"],
        model=saved["model"],
        layers=saved["layers"] and tuple(saved["layers"]),
        side=saved["side"],
        grid=saved["grid"],
        version_1=record["version"] == 1,
    )
