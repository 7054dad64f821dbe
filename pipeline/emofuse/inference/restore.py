"""Building again the preparation and the extractors that a saved model was trained with."""

from pathlib import Path
from typing import Any

from emofuse import hardware
from emofuse.errors import UserError
from emofuse.extractors.base import Extractor, Parts, build
from emofuse.extractors.locate import locate
from emofuse.extractors.spec import Spec
from emofuse.files import file_digest
from emofuse.inference.reader import Reader
from emofuse.prepare.preparation import KINDS, Preparation
from emofuse.progress import warn
from emofuse.provenance import code_version
from emofuse.settings import MODALITIES, validate


def restore(made: dict[str, Any], folder: Path, root: Path, transcribe: bool) -> Reader:
    """`made` has each extractor's `made_by`. Fitted extractors are in `folder`, and local weights under `root`."""
    prepared = {KINDS[by["spec"]["modality"]]: by["preparation"]["settings"] for by in made.values()}
    settings = validate(prepared).changed({"transcripts.transcribe": True} if transcribe else {})
    return Reader(
        {m: Preparation.of(m, settings, root, file_digest) for m in MODALITIES if KINDS[m] in prepared},
        {name: _extractor(by, folder, root) for name, by in made.items()},
        {name: by["fitted"]["tuning"]["context"] for name, by in made.items() if by["spec"]["fitted"] == "labels"},
    )


def _extractor(made_by: dict[str, Any], folder: Path, root: Path) -> Extractor:
    layers = made_by["spec"]["layers"]
    lists = {name: tuple(made_by["spec"][name]) for name in ("libraries", "precisions")}
    spec = Spec(**made_by["spec"] | lists | {"layers": layers and tuple(layers)})
    trained = made_by["extractor"]
    weights = locate(spec, root if (root / spec.model).exists() else Path.cwd(), file_digest, trained["weights"])
    if weights.revision != trained["weights"]:
        raise UserError(
            f"{weights.path} is not the weights that {spec.name} had in training. Put those back, or train again."
        )
    if code_version(spec.module) != trained["code"]:
        warn(
            f"{spec.name}'s code has changed since this model was trained. `python "
            "pipeline predict` in its project runs the old code."
        )
    runtime = hardware.runtime_for(
        spec.precisions, lambda: hardware.detect("float32" if trained["precision"] == "float32" else "auto")
    )
    return build(Parts(spec, runtime, weights.path, folder / f"{spec.name}.fitted"))
