"""Finding pretrained weights, on the Hugging Face hub or in a folder, and naming their exact revision."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from emofuse import hub
from emofuse.errors import UserError
from emofuse.files import fingerprint, read_json, write_json

HUB_NAME = re.compile(r"\w[\w.-]*(/[\w.-]+)?")
COMMIT = re.compile(r"[0-9a-f]{40}")
PINS = "weights.lock"
Digest = Callable[[Path], str]


@dataclass(frozen=True)
class Weights:
    path: Path
    revision: str


def local(path: Path, digest: Digest, suffixes: tuple[str, ...] = ("",)) -> Weights:
    """A file or folder, whose revision is its content. Of a folder, only the files with these suffixes count."""
    if path.is_file():
        return Weights(path, digest(path))
    files = (file for file in sorted(path.rglob("*")) if file.name.lower().endswith(suffixes))
    names = [file.relative_to(path) for file in files if file.is_file()]
    visible = [name for name in names if not any(part.startswith(".") for part in name.parts)]
    return Weights(path, fingerprint({name.as_posix(): digest(path / name) for name in visible}))


def model(name: str, root: Path, digest: Digest, revision: str | None = None) -> Weights:
    """A model in the transformers format: a folder if there is one by that name, and otherwise a hub model.

    Without a `revision`, a hub model is at the one that the project has pinned, and its first use pins one.
    """
    folder = root / Path(name).expanduser()
    if folder.is_dir() or not HUB_NAME.fullmatch(name):
        if not (folder / "config.json").is_file():
            raise UserError(f"{folder} holds no config.json. Give a hub name, or a folder made by save_pretrained.")
        return local(folder, digest)
    revision = revision or pins(root).get(name)
    snapshot = hub.snapshot(name, revision)
    if revision is None and (root / "params.yaml").is_file():
        write_json(root / PINS, dict(sorted((pins(root) | {name: snapshot.name}).items())))
    return Weights(snapshot, snapshot.name)


def pins(root: Path) -> dict[str, str]:
    """Each hub model's commit, as the project has it."""
    try:
        pinned = read_json(root / PINS)
    except FileNotFoundError:
        return {}
    except ValueError:
        pinned = None
    if not isinstance(pinned, dict) or not all(COMMIT.fullmatch(str(commit)) for commit in pinned.values()):
        raise UserError(f"{root / PINS} must be a JSON object that gives each model's commit, as 40 hex digits.")
    return pinned
