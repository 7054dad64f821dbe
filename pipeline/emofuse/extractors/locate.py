"""Finding an extractor's weights without importing its libraries, so that what is missing is reported at once."""

import os
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from emofuse import hub, weights
from emofuse.errors import UserError, require
from emofuse.extractors.spec import CLIP_FILES, Spec
from emofuse.prepare import deepface_models
from emofuse.provenance import code_version, library_versions

GLOVE = "https://huggingface.co/stanfordnlp/glove/resolve/main/glove.42B.300d.zip"
AT_HAND = ("here", "none needed")
NO_WEIGHTS = weights.Weights(Path(), "")


def locate(spec: Spec, root: Path, digest: weights.Digest, revision: str | None = None) -> weights.Weights:
    """Hub models are downloaded if need be. For the rest, the error says what to get and where to put it."""
    if spec.origin == "none":
        return NO_WEIGHTS
    if spec.origin == "hub":
        return weights.model(spec.model, root, digest, revision)
    if spec.origin == "deepface":
        if not (file := deepface_models.weights_file(spec.model)):
            raise UserError(f"params.yaml: extractors.{spec.name}.model must be DeepFace, Facenet or OpenFace.")
        return weights.local(file, digest)
    path = root / os.path.expanduser(spec.model)
    if spec.origin == "file":
        if not path.exists():
            raise UserError(f"There is no {path}. extractors.{spec.name}.file is a path from the corpus's folder.")
        return weights.local(path, digest, CLIP_FILES)
    elsewhere = f"or set extractors.{spec.name}.model in params.yaml to where it is."
    if spec.origin == "tfhub":
        require("tensorflow_hub", "tfhub", spec.name)
        if not (path / "saved_model.pb").is_file():
            address = f"https://tfhub.dev/google/{spec.code.partition(':')[2].lower()}/1?tf-hub-format=compressed"
            raise UserError(
                f"The weights of {spec.name} are missing. Download {address}\nand "
                f"unpack the .tar.gz into {path}, {elsewhere}"
            )
    elif not path.is_file():
        raise UserError(f"The vectors of {spec.name} are missing. Download {GLOVE}\nand save it as {path}, {elsewhere}")
    return weights.local(path, digest)


def availability(spec: Spec, root: Path) -> str:
    """Whether the weights are at hand, found without the network."""
    if spec.origin == "none":
        return "none needed"
    if spec.origin == "hub" and not (root / os.path.expanduser(spec.model)).is_dir():
        folder = hub.cached(spec.model, weights.pins(root).get(spec.model))
        return "here" if folder and hub.holds_weights(folder) else "downloads on first use"
    if spec.origin == "tfhub" and find_spec("tensorflow_hub") is None:
        return "needs the tfhub extra"
    try:
        locate(spec, root, lambda path: "")
    except UserError:
        return "missing"
    return "here"


def identity(spec: Spec, found: weights.Weights) -> dict[str, Any]:
    """What decides an extractor's output, besides its input and precision. Names and paths are no part of it."""
    deciding = ["code", "layers", "side", "grid"] + ["width"] * (spec.origin == "none")  # or else the weights decide it
    options = {name: value for name, value in asdict(spec).items() if name in deciding}
    return {
        "options": options
        | ({"columns": spec.columns} if spec.file else {})
        | ({"graph": spec.graph} if spec.graph else {}),
        "weights": found.revision,
        "code": code_version(*spec.modules),
        "libraries": library_versions(*spec.libraries, *(["onnxruntime"] if spec.graph else [])),
    }
