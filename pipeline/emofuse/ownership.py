"""Which files in the pipeline's outputs are ours. DVC empties an output before its stage runs, whatever is in it."""

import json
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from emofuse.errors import UserError
from emofuse.project import Project
from emofuse.settings import MODALITIES, Settings
from emofuse.settings.model import PLAIN


def _models(*names: str) -> tuple[str, ...]:
    files = (f"{name}{twin}.{suffix}" for name in names for twin in ("", PLAIN) for suffix in ("json", "safetensors"))
    return (*files, "*.fitted", "results")


MODELS = {
    "models/unimodal": _models(*MODALITIES, "bimodal"),
    "models/fusion": _models("fusion"),
    "models/mnn": _models("mnn"),
}
PLOTS = ("confusion", "calibration", "learning")
# The names that the stages write in each folder. .dvcignore hides all others from the checkout that starts
# `dvc exp run`, which would delete them before any stage could object.
FOLDERS = {
    "features/plan": ("*.json",),
    "features/index": ("*.json", "setup", "retries", "fitting"),  # an upgraded project may have the last
    **{f"features/prepared/{kind}": ("*.json",) for kind in ("frames", "waveforms", "transcripts")},
    "features/folds": ("*.json", "fitting"),
    **{f"features/{modality}": ("extractors.json", "*.h5", "*.fitted") for modality in MODALITIES},
    **MODELS,
    **{f"{folder}/results": ("*.json", "*.safetensors") for folder in MODELS},
    "reports/plots": PLOTS,
    **{f"reports/plots/{plot}": ("*.csv",) for plot in PLOTS},
}
# The outputs that are single files, and how ours begin.
FILES = {
    "reports/index.html": rb"(?s).*<title>[^<]*emofuse",
    **dict.fromkeys(("reports/metrics.json", "reports/test_set.json"), rb'(?s).*"clips":'),
    **dict.fromkeys(("reports/scores.csv", "reports/classes.csv", "reports/subgroups.csv"), rb"model,"),
    **dict.fromkeys(("reports/predictions.csv", "reports/unlabelled.csv", "reports/problems.csv"), rb"id,"),
}
LITTER = (".DS_Store", "._*", "Thumbs.db", "desktop.ini", ".nfs*", ".fuse_hidden*", ".~lock.*#", ".*.tmp")
LISTED = 10


def dvcignore_lines() -> list[str]:
    return [line for folder, names in FOLDERS.items() for line in (f"/{folder}/*", *(f"!/{folder}/{n}" for n in names))]


def protect(project: Project, settings: Settings) -> None:
    """Stop if running the pipeline would delete something of the user's."""
    corpora = {f"corpora.{name}.data" if name else "data": own.data for name, own in settings.each_corpus().items()}
    paths = [*corpora.items(), ("transcripts.model", settings.transcripts.model)]
    for name, options in settings.extractors.items():
        if options.model:
            paths.append((f"extractors.{name}.model", options.model))
        if options.file:
            paths += [(f"extractors.{name}.file", str(Path(data, options.file))) for data in corpora.values()]
    outputs = {folder: (project.workspace / folder).resolve() for folder in FOLDERS}
    for param, path in paths:
        for folder in (folder for folder, output in outputs.items() if project.resolve(path).is_relative_to(output)):
            raise UserError(
                f"params.yaml: {param} is {path}, inside {folder}/, which the pipeline empties. "
                "Move or copy it elsewhere, and give the new place."
            )
    refuse(list(strangers(project.workspace)), project.workspace)


def refuse(paths: list[Path], root: Path) -> None:
    if paths:
        names = [f"  {path.relative_to(root)}\n" for path in paths[:LISTED]]
        more = f"  and {len(paths) - LISTED:,} more\n" if len(paths) > LISTED else ""
        raise UserError(
            f"emofuse did not make these files in {root}, and the pipeline would delete them:\n"
            f"{''.join(names)}{more}Move them elsewhere, and run this again."
        )


def contents(root: Path) -> Iterator[Path]:
    """All that lies in the outputs."""
    for folder in (root / name for name in FOLDERS):
        for path in sorted(folder.iterdir()) if folder.is_dir() else [folder] if folder.exists() else []:
            is_listed = path.is_dir() and path.relative_to(root).as_posix() in FOLDERS
            if not is_listed and not _matches(path, LITTER):
                yield path
    yield from (root / name for name in FILES if (root / name).exists())


def strangers(root: Path) -> Iterator[Path]:
    for path in contents(root):
        if start := FILES.get(path.relative_to(root).as_posix()):
            is_ours = path.is_file() and _begins(path, start)
        else:
            is_ours = _matches(path, FOLDERS.get(path.parent.relative_to(root).as_posix(), ()))
        if not is_ours or (path.suffix == ".h5" and not _is_extracted(path)):
            yield path


def _matches(path: Path, patterns: tuple[str, ...]) -> bool:
    return any(fnmatchcase(path.name, pattern) for pattern in patterns)


def _begins(path: Path, pattern: bytes) -> bool:
    with path.open("rb") as file:
        return bool(re.match(pattern, file.read(4096)))


def _is_extracted(path: Path) -> bool:
    """Only a stage that was interrupted leaves a feature file that its listing lacks."""
    listing = path.with_name("extractors.json")
    if listing.is_file() and json.dumps(path.name) in listing.read_text("utf-8"):
        return True
    import h5py

    try:
        with h5py.File(path, locking=False) as file:
            return bool(json.loads(file.attrs["made_by"])["spec"]["name"] == path.name.partition(".")[0])
    except OSError, KeyError:
        return False
