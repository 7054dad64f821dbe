"""Finding pretrained weights, on the Hugging Face hub or in a folder, and naming their exact revision."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from emofuse.errors import UserError
from emofuse.files import fingerprint
from emofuse.progress import warn

HUB_NAME = re.compile(r"\w[\w.-]*(/[\w.-]+)?")
SMALL_FILES = ["*.json", "*.txt", "*.model"]
Digest = Callable[[Path], str]


@dataclass(frozen=True)
class Weights:
    path: Path
    revision: str


def local(path: Path, digest: Digest) -> Weights:
    """A file or folder, whose revision is its content."""
    if path.is_file():
        return Weights(path, digest(path))
    names = [file.relative_to(path) for file in sorted(path.rglob("*")) if file.is_file()]
    visible = [name for name in names if not any(part.startswith(".") for part in name.parts)]
    return Weights(path, fingerprint({name.as_posix(): digest(path / name) for name in visible}))


def model(name: str, root: Path, digest: Digest, revision: str | None = None) -> Weights:
    """A model in the transformers format: a folder if there is one by that name, and otherwise a hub model."""
    folder = root / Path(name).expanduser()
    if folder.is_dir() or not HUB_NAME.fullmatch(name):
        if not (folder / "config.json").is_file():
            raise UserError(f"{folder} holds no config.json. Give a hub name, or a folder made by save_pretrained.")
        return local(folder, digest)
    snapshot = cached(name, revision) or download(name, revision)
    return Weights(snapshot, snapshot.name)


def cached(name: str, revision: str | None = None) -> Path | None:
    """The model's folder in the hub's cache. The network is not asked, so a model never changes under a project."""
    from huggingface_hub import constants

    repository = Path(constants.HF_HUB_CACHE) / f"models--{name.replace('/', '--')}"
    if revision is None and (repository / "refs" / "main").is_file():
        revision = (repository / "refs" / "main").read_text().strip()
    snapshot = repository / "snapshots" / (revision or "none")
    return snapshot if _has_weights(snapshot) and (snapshot / "config.json").exists() else None


def _has_weights(snapshot: Path) -> bool:
    return any(snapshot.glob("*.safetensors")) or any(snapshot.glob("pytorch_model*.bin"))


def download(name: str, revision: str | None) -> Path:
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    from huggingface_hub import snapshot_download

    warn(f"Fetching {name} from the Hugging Face hub")
    try:
        # Weights come last, so that their presence means that the download was finished.
        for patterns in (SMALL_FILES, ["model*.safetensors"], ["pytorch_model*.bin"]):
            snapshot = Path(snapshot_download(name, revision=revision, allow_patterns=patterns))
            if patterns is not SMALL_FILES and _has_weights(snapshot):
                return snapshot
        cause = "it holds no PyTorch weights"
    except (OSError, ValueError) as error:  # the hub's own errors derive from these
        cause = str(error).strip().splitlines()[0][:120]
    raise UserError(
        f"Can't get {name} from the Hugging Face hub ({cause}).\n"
        f"Check the name, or download huggingface.co/{name} to a folder and give "
        "that folder as the `model` in params.yaml."
    )
