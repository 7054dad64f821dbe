"""The Hugging Face hub: the files of a model that emofuse needs, in the cache that other programs share."""

import contextlib
import os
import re
from pathlib import Path

from emofuse.errors import UserError
from emofuse.files import read_json, write_json
from emofuse.progress import warn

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
    listing = folder and _listing(folder)
    if folder and listing and listing.is_file() and all((folder / file).is_file() for file in read_json(listing)):
        return folder
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    from huggingface_hub import errors

    try:
        return _download(name, folder.name if folder else revision)
    # A broken connection raises the HTTPError of the hub's client library, whose name differs between its versions.
    except (OSError, ValueError, errors.HTTPError) as error:  # type: ignore[attr-defined]
        if folder and listing and not listing.is_file() and holds_weights(folder):
            return folder  # another program filled it, and without the hub nothing says that a file is missing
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


def _download(name: str, revision: str | None) -> Path:
    from huggingface_hub import HfApi, constants, hf_hub_download

    info = HfApi().model_info(name, revision=revision, timeout=constants.DEFAULT_REQUEST_TIMEOUT)
    files = [file.rfilename for file in info.siblings or []]
    if "config.json" not in files or not _weight_files(files):
        raise UserError(f"{name} on the Hugging Face hub holds no config.json with PyTorch weights.")
    needed = [*filter(SMALL_FILE.fullmatch, files), *_weight_files(files)]
    # Asking for the main branch also records, in the cache, the revision that it is at.
    folder = Path(hf_hub_download(name, "config.json", revision=revision)).parent
    with contextlib.suppress(PermissionError):  # a cache that is shared read-only
        write_json(_listing(folder), needed)
    if missing := [file for file in needed if not (folder / file).is_file()]:
        warn(f"Fetching {name} from the Hugging Face hub")
    for file in missing:
        hf_hub_download(name, file, revision=folder.name)
    return folder
