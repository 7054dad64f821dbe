"""The Hugging Face hub: the files of a model that emofuse needs, in the cache that other programs share."""

import os
import re
from pathlib import Path

from emofuse.errors import UserError
from emofuse.files import read_json, write_json
from emofuse.progress import warn

SHORT_WAIT, LONG_WAIT = 3, 30  # seconds
SMALL_FILE = re.compile(r"(?!.*\.index\.)[^/]*\.(json|txt|model)")  # configs and tokenizers
# A repository may hold its weights several times over. transformers loads the first of these forms that is there.
WEIGHT_FORMS = (
    r"model\.safetensors",
    r"model(\.safetensors)?-\d+-of-\d+\.safetensors|model\.safetensors\.index\.json",
    r"pytorch_model\.bin",
    r"pytorch_model-\d+-of-\d+\.bin|pytorch_model\.bin\.index\.json",
)


def snapshot(name: str, revision: str | None) -> Path:
    """A model's folder, named by its revision. The network is asked only for what the cache lacks."""
    folder = cached(name, revision)
    listed = folder is not None and _listing(folder).is_file()
    if folder and listed and all((folder / file).is_file() for file in read_json(_listing(folder))):
        return folder
    # Another program filled it. Unless the hub answers soon, nothing says that a file is missing.
    fallback = folder if folder and not listed and holds_weights(folder) else None
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    from huggingface_hub import errors

    try:
        return _download(name, folder.name if folder else revision, SHORT_WAIT if fallback else LONG_WAIT)
    # A broken connection raises the HTTPError of the hub's client library, whose name differs between its versions.
    except (OSError, ValueError, errors.HTTPError) as error:  # type: ignore[attr-defined]
        if fallback and not _listing(fallback).is_file():
            return fallback
        cause = str(error).strip().partition("\n")[0][:120] or type(error).__name__
        raise UserError(
            f"Can't get {name} from the Hugging Face hub ({cause}).\nCheck the name and the connection, and run again: "
            f"finished files are kept. Or download huggingface.co/{name} to a folder, and give that folder as the "
            "`model` in params.yaml."
        ) from None


def cached(name: str, revision: str | None) -> Path | None:
    """The model's folder in the hub's cache, which may lack some files."""
    from huggingface_hub import constants

    repository = Path(constants.HF_HUB_CACHE) / f"models--{name.replace('/', '--')}"
    if revision is None and (repository / "refs" / "main").is_file():
        revision = (repository / "refs" / "main").read_text().strip()
    return folder if revision and (folder := repository / "snapshots" / revision).is_dir() else None


def holds_weights(folder: Path) -> bool:
    return bool(_weight_files([path.name for path in folder.iterdir() if path.is_file()]))


def _weight_files(files: list[str]) -> list[str]:
    return next(filter(None, ([file for file in files if re.fullmatch(form, file)] for form in WEIGHT_FORMS)), [])


def _listing(folder: Path) -> Path:
    """Where we note the files that a revision needs, so that later runs know without the network that all are here."""
    return folder.parents[1] / "emofuse" / f"{folder.name}.json"


def _download(name: str, revision: str | None, timeout: float) -> Path:
    from huggingface_hub import HfApi, hf_hub_download

    info = HfApi().model_info(name, revision=revision, timeout=timeout)
    files = [file.rfilename for file in info.siblings or []]
    if "config.json" not in files or not _weight_files(files):
        raise UserError(f"{name} on the Hugging Face hub holds no config.json with PyTorch weights.")
    needed = [*filter(SMALL_FILE.fullmatch, files), *_weight_files(files)]
    # Asking for the main branch also records, in the cache, the revision that it is at.
    folder = Path(hf_hub_download(name, "config.json", revision=revision)).parent
    write_json(_listing(folder), needed)
    if missing := [file for file in needed if not (folder / file).is_file()]:
        warn(f"Fetching {name} from the Hugging Face hub")
    for file in missing:
        hf_hub_download(name, file, revision=folder.name)
    return folder
