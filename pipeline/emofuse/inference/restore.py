"""Building again the preparation and the extractors that a saved model was trained with."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from emofuse import hardware
from emofuse.cache import feature_files, precomputed
from emofuse.corpus.index import decoded_modalities
from emofuse.errors import UserError
from emofuse.extractors import proof, records
from emofuse.extractors.base import Extractor, Parts
from emofuse.extractors.building import build, gather
from emofuse.extractors.records import Record
from emofuse.files import file_digest, fingerprint
from emofuse.inference.reader import Reader
from emofuse.prepare.preparation import KINDS, Preparation
from emofuse.settings import MODALITIES, Settings, validate
from emofuse.settings.corpus import CorpusSettings
from emofuse.settings.section import Context
from emofuse.weights import Digest


def settings_of(made: dict[str, Record], transcribe: bool) -> Settings:
    """The params that name these extractors, and prepare clips as they were for training."""
    values: dict[str, Any] = {modality: [] for modality in MODALITIES} | {"extractors": {}}
    for name, record in made.items():
        spec = records.migrate(record)["spec"]
        values[spec["modality"]].append(name)
        if "file" in spec:
            values["extractors"][name] = {"modality": spec["modality"], "file": spec["file"]}
        else:
            values["extractors"][name] = {"like": spec["like"]}
            values[KINDS[spec["modality"]]] = record["preparation"]["settings"]
    return validate(values).changed({"transcripts.transcribe": True} if transcribe else {})


def restore(made: dict[str, Record], folder: Path, root: Path, transcribe: bool) -> Reader:
    """`made` has each extractor's `made_by`. Fitted extractors are in `folder`, and local weights under `root`."""
    migrated = {name: records.migrate(record) for name, record in made.items()}
    supplied = {name: record["spec"] for name, record in migrated.items() if "file" in record["spec"]}
    settings = settings_of(made, transcribe)
    preparations = {m: Preparation.of(m, settings, root, file_digest) for m in decoded_modalities(settings)}
    computed = {name: record for name, record in migrated.items() if name not in supplied}
    contexts = {name: context_of(record) for name, record in computed.items() if record["spec"]["fitted"] == "labels"}
    extractors = {
        name: _extractor(record, preparations[record["spec"]["modality"]], folder, root)
        for name, record in computed.items()
    }
    return Reader(preparations, extractors, contexts, supplied)


def context_of(record: Record) -> Context:
    """The turns that an extractor was tuned to read beside a clip."""
    return record["fitted"]["tuning"]["context"] if record["spec"]["fitted"] == "labels" else "none"


def parts_of(record: Record, folder: Path, root: Path, digest: Digest) -> Parts:
    """What a migrated record's extractor is built from."""
    spec, trained = records.spec_of(record), record["extractor"]
    root = root if (root / spec.model).exists() else Path.cwd()
    parts = gather(spec, root, digest, lambda: hardware.as_trained(trained["precision"]), trained["weights"])
    if parts.revision != trained["weights"]:
        raise UserError(
            f"{parts.weights} is not the weights that {spec.name} had in training. Put those back, or train again."
        )
    return replace(parts, fitted=folder / f"{spec.name}.fitted")


def check_unchanged(record: Record, parts: Parts, preparation: Preparation, sketch: Callable[[], Any]) -> None:
    """Where the code has changed since training, the extractor must still give the same for the fixed sample."""
    changed = record["sample"] and _code(record) != _code(records.describe(parts, preparation))
    if changed and not proof.agree(record["sample"], sketch()):
        raise UserError(
            f"{parts.spec.name} no longer gives the features that this model was trained on: its code, its "
            "preparation or a library has changed. Train again, or use the model with the project at the "
            "commit that trained it."
        )


def _extractor(record: Record, preparation: Preparation, folder: Path, root: Path) -> Extractor:
    parts = parts_of(record, folder, root, file_digest)
    extractor = build(parts, verify=False)
    check_unchanged(record, parts, preparation, lambda: proof.sketch(extractor, preparation, context_of(record)))
    return extractor


def _code(record: Record) -> str:
    return fingerprint(record["extractor"]["code"], record["extractor"]["libraries"], record["preparation"])


def precomputed_features(
    made: dict[str, Record], corpus: Path, settings: CorpusSettings, ids: list[str]
) -> dict[str, dict[str, np.ndarray]]:
    """Each clip's `Utterance.features`, from another corpus's files of the names that the model was trained with."""
    found: dict[str, dict[str, np.ndarray]] = {id: {} for id in ids}
    for name, record in made.items():
        if "file" in (spec := record["spec"]) and (path := corpus / Path(spec["file"]).expanduser()).exists():
            file = feature_files.read(path, settings, tuple(spec["columns"]))
            for id, steps in precomputed.by_clip(feature_files.in_order(file, spec["columns"], str(path)), ids).items():
                found[id][name] = steps
    return found
