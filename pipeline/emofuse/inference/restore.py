"""Building again the preparation and the extractors that a saved model was trained with."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from emofuse import hardware
from emofuse.cache import feature_files, precomputed
from emofuse.errors import UserError
from emofuse.extractors import proof, records
from emofuse.extractors.base import Extractor
from emofuse.extractors.building import build, gather
from emofuse.extractors.records import Record
from emofuse.files import file_digest, fingerprint
from emofuse.inference.reader import Reader
from emofuse.prepare.preparation import KINDS, Preparation
from emofuse.settings import MODALITIES, validate
from emofuse.settings.corpus import CorpusSettings
from emofuse.settings.section import Context


def restore(made: dict[str, Record], folder: Path, root: Path, transcribe: bool) -> Reader:
    """`made` has each extractor's `made_by`. Fitted extractors are in `folder`, and local weights under `root`."""
    migrated = {name: records.migrate(record) for name, record in made.items()}
    supplied = {name: record["spec"] for name, record in migrated.items() if "file" in record["spec"]}
    computed = {name: record for name, record in migrated.items() if name not in supplied}
    sections = {KINDS[record["spec"]["modality"]]: record["preparation"]["settings"] for record in computed.values()}
    settings = validate(sections).changed({"transcripts.transcribe": True} if transcribe else {})
    preparations = {m: Preparation.of(m, settings, root, file_digest) for m in MODALITIES if KINDS[m] in sections}
    contexts: dict[str, Context] = {
        name: record["fitted"]["tuning"]["context"]
        for name, record in computed.items()
        if record["spec"]["fitted"] == "labels"
    }
    extractors = {
        name: _extractor(record, preparations[record["spec"]["modality"]], contexts.get(name, "none"), folder, root)
        for name, record in computed.items()
    }
    return Reader(preparations, extractors, contexts, supplied)


def _extractor(record: Record, preparation: Preparation, context: Context, folder: Path, root: Path) -> Extractor:
    spec, trained = records.spec_of(record), record["extractor"]
    root = root if (root / spec.model).exists() else Path.cwd()
    parts = gather(spec, root, file_digest, lambda: hardware.as_trained(trained["precision"]), trained["weights"])
    if parts.revision != trained["weights"]:
        raise UserError(
            f"{parts.weights} is not the weights that {spec.name} had in training. Put those back, or train again."
        )
    extractor = build(replace(parts, fitted=folder / f"{spec.name}.fitted"), verify=False)
    if record["sample"] and _code(record) != _code(records.describe(parts, preparation)):
        now = proof.sketch(extractor, preparation, context)
        if not proof.agree(record["sample"], now):
            raise UserError(
                f"{spec.name} no longer gives the features that this model was trained on: its code, its "
                "preparation or a library has changed. Train again, or use the model with the project at the "
                "commit that trained it."
            )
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
