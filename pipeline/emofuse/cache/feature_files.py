"""Reading features that another program computed: a table, an .npz, one of our HDF5 files, or a folder of files."""

import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np

from emofuse.cache.hdf5 import Features
from emofuse.corpus.clips import canonical
from emofuse.corpus.tables import Table, read_table
from emofuse.errors import UserError
from emofuse.extractors.spec import CLIP_FILES
from emofuse.settings.corpus import CorpusSettings

TABLES = (".csv", ".tsv", ".txt", ".xlsx")
# How spreadsheets, pandas, R, Weka and Praat write a missing number.
MISSING = {"", "na", "n/a", "none", "null", "<na>", "?", "--undefined--", "#n/a", "#div/0!", "#num!", "#value!"}
LABEL = re.compile(
    r"((true|gold|gt)_)?(label|emotion|class|target|sentiment|category|annotation|y)s?"
    r"(_?(id|idx|index|code|num|number|encoded|label|true))?"
)
# What describes a clip or a time step, and a saved index, which has no title or pandas' "Unnamed: 0".
BOOKKEEPING = re.compile(
    r"(speaker|actor|subject|participant|session|dialogue|utterance|clip|video|face)_?(id)?|split|fold|turn|start|end"
    r"|frame|frame_?(index|time|number)|timestamp|time|success|index|unnamed:_\d+|"
)
THOUSANDS = re.compile(r"-?[1-9]\d{0,2}(,\d{3})+")
STEP_NUMBERS = ("frame", "frame_index", "frameindex", "frame_number", "timestamp", "frametime", "time")


@dataclass
class FeatureFile:
    """Each id's (steps, width). `columns` names the width's entries where the file does, and `ignored` the others."""

    clips: dict[str, np.ndarray]
    columns: list[str] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)


def read(path: Path, settings: CorpusSettings, patterns: tuple[str, ...] = ()) -> FeatureFile:
    """`patterns` choose a table's columns. Without them, all numeric ones count, less labels and bookkeeping."""
    suffix = path.suffix.lower()
    if path.is_dir():
        found = _folder(path, settings, patterns)
    elif suffix in TABLES:
        found = _table(path, settings, patterns)
    elif suffix == ".npz":
        found = FeatureFile(_archive(path))
    elif suffix in (".h5", ".hdf5"):
        found = _hdf5(path)
    else:
        raise UserError(
            f"Can't read features from {path}. Give a table with an id column, an .npz, one of emofuse's .h5 files, "
            "or a folder of .npy or .csv files named by id. Pickles are never opened, since they can run code."
        )
    if patterns and not found.columns:
        raise UserError(f"{path} has no named columns to choose from. Remove its `columns` from params.yaml.")
    widths = {steps.shape[1]: id for id, steps in found.clips.items() if len(steps)}
    if len(widths) > 1:
        shapes = " and ".join(f"'{id}' is {found.clips[id].shape}" for id in list(widths.values())[:2])
        raise UserError(f"{path}: every clip needs the shape (steps, width) with the same width, but {shapes}.")
    return found


def read_clip(path: Path, settings: CorpusSettings, patterns: tuple[str, ...] = ()) -> FeatureFile:
    """One clip's .npy or OpenFace CSV file, under the id ''."""
    if path.suffix.lower() == ".npy":
        with _numpy_errors(path):
            return FeatureFile({"": as_steps(np.load(path, allow_pickle=False), str(path))})
    table = read_table(path, settings.encoding, {"frame", "timestamp", "confidence", "success"})
    if all(re.fullmatch(r"[-+.\deE]+", title) for title in table.header):
        raise UserError(f"{path} has no header. Name its columns in the first row.")
    return _features(table, [""] * len(table.rows), settings, patterns)


def as_steps(values: np.ndarray, origin: str) -> np.ndarray:
    """(steps, width) in float32. A vector is one step, and a leading batch axis of one is dropped."""
    steps = np.atleast_2d(values[0] if values.ndim == 3 and len(values) == 1 else values)
    if steps.ndim != 2 or steps.dtype.kind not in "biuf":
        raise UserError(f"{origin} holds {values.dtype} of shape {values.shape}. Give numbers, as (steps, width).")
    with np.errstate(over="ignore"):  # what float32 can't hold becomes infinite, and so counts as missing
        return steps[: len(steps) if steps.size else 0].astype(np.float32)


@contextmanager
def _numpy_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error:
        raise UserError(
            f"{path} is damaged, or holds pickled objects, which are never opened since they can run code. "
            "Save arrays of numbers, such as with np.savez(path, **{id: array})."
        ) from None


def _archive(path: Path) -> dict[str, np.ndarray]:
    """An array for each id, or `ids` beside one array that has an entry for each."""
    with _numpy_errors(path), path.open("rb") as file:
        arrays = dict(np.lib.npyio.NpzFile(file, allow_pickle=False))
    if key := next((key for key in ("ids", "id") if key in arrays), None):
        ids = [id.decode() if isinstance(id, bytes) else str(id) for id in arrays.pop(key).ravel().tolist()]
        names = [name for name in arrays if name in ("features", "embeddings", "X", "x")] or [
            name for name in arrays if not LABEL.fullmatch(name)
        ]
        if len(names) != 1 or arrays[names[0]].shape[:1] != (len(ids),):
            raise UserError(f"{path} needs one array named `features` beside `{key}`, with an entry for each id.")
        steps = defaultdict(list)
        for id, values in zip(ids, arrays[names[0]], strict=True):
            steps[id].append(as_steps(values, f"{path}: '{id}'"))
        return {id: np.concatenate(parts) for id, parts in steps.items()}
    return {id: as_steps(values, f"{path}: '{id}'") for id, values in arrays.items()}


def _hdf5(path: Path) -> FeatureFile:
    try:
        features = Features(path)
    except UserError:
        raise UserError(f"{path} is not a feature file that this emofuse can read. Save it as an .npz.") from None
    if features.made_by.get("spec", {}).get("fitted") == "labels":
        raise UserError(f"{path} comes from an encoder that was tuned on labels, which would leak into the scores.")
    steps = (values.astype(np.float32) for values in features.read(range(len(features))))
    return FeatureFile(dict(zip(features.ids, steps, strict=True)))


def _folder(folder: Path, settings: CorpusSettings, patterns: tuple[str, ...]) -> FeatureFile:
    """A file's id is its path in the folder without the suffix."""
    names = (path.relative_to(folder) for path in sorted(folder.rglob("*")) if path.suffix.lower() in CLIP_FILES)
    visible = [name for name in names if not any(part.startswith(".") for part in name.parts)]
    if len({name.suffix.lower() for name in visible}) != 1:
        raise UserError(f"{folder} must hold either .npy files or .csv files, one for each id.")
    files = {name.with_suffix("").as_posix(): read_clip(folder / name, settings, patterns) for name in visible}
    first = next(iter(files.values()))
    clips = {id: in_order(file, first.columns, str(folder / id))[""] for id, file in files.items()}
    return FeatureFile(clips, first.columns, first.ignored)


def in_order(file: FeatureFile, columns: list[str], origin: str) -> dict[str, np.ndarray]:
    """The clips with just these columns, in this order, where both sides name them."""
    if not columns or not file.columns or columns == file.columns:
        return file.clips
    if absent := [name for name in columns if name not in file.columns]:
        raise UserError(f"{origin} lacks the column '{absent[0]}', which the other features have.")
    places = [file.columns.index(name) for name in columns]
    return {id: steps[:, places] for id, steps in file.clips.items()}


def _table(path: Path, settings: CorpusSettings, patterns: tuple[str, ...]) -> FeatureFile:
    titles = ["id", settings.titles().get("id") or "id"]
    table = read_table(path, settings.encoding, set(map(canonical, titles)))
    place = next((place for title in titles if (place := table.column(title)) is not None), None)
    if place is None:
        raise table.error(table.header_row, f"no column is named 'id'. The first is '{table.header[0]}'.")
    for number, cells in table.rows:
        if not any(cells[place : place + 1]):
            raise table.error(number, "the id is empty. Give it on every row.")
    return _features(table, [cells[place] for _, cells in table.rows], settings, patterns)


def _features(table: Table, ids: list[str], settings: CorpusSettings, patterns: tuple[str, ...]) -> FeatureFile:
    width = len(table.header)
    for number, cells in table.rows:
        if any(cells[width:]):
            raise table.error(number, f"{len(cells)} cells stand under {width} titles.")
    keys = [re.sub(r"[ -]", "_", canonical(title)) for title in table.header]
    mapped = {canonical(title) for title in settings.titles().values() if title}

    def is_feature(title: str, key: str) -> bool:
        if title in patterns:
            return True
        is_coordinate = key == "y" and "x" in keys
        if key == "id" or canonical(title) in mapped or (LABEL.fullmatch(key) and not is_coordinate):
            return False
        if patterns:
            return any(fnmatchcase(title, pattern) for pattern in patterns)
        return not BOOKKEEPING.fullmatch(key) and not (key == "confidence" and "success" in keys)

    columns = {place: _numbers(table, place) for place in range(width) if is_feature(table.header[place], keys[place])}
    numeric = {place: values for place, values in columns.items() if values is not None}
    if not numeric:
        raise table.error(table.header_row, f"no column{' that `columns` names' if patterns else ''} holds numbers.")
    values = as_steps(np.stack(list(numeric.values()), 1), str(table.path))
    return FeatureFile(
        {id: values[steps] for id, steps in _steps(table, ids or [""], keys).items()},
        [table.header[place] for place in numeric],
        [title or "(no title)" for place, title in enumerate(table.header) if place not in numeric and title != "id"]
        + [f"the sheet {name}" for name in table.other_sheets],
    )


def _steps(table: Table, ids: list[str], keys: list[str]) -> dict[str, np.ndarray]:
    """Each id's rows in order of time, without the frames where OpenFace failed, and of the face that it saw most."""
    order, success, face = (
        next((_numbers(table, keys.index(name)) for name in names if name in keys), None)
        for names in (STEP_NUMBERS, ["success"], ["face_id"])
    )
    rows: dict[str, list[int]] = {id: [] for id in ids}
    for row in range(len(table.rows)) if order is None else np.argsort(order, kind="stable"):
        if success is None or success[row]:
            rows[ids[row]].append(row)
    steps = {id: np.array(kept, int) for id, kept in rows.items()}
    for id, kept in steps.items():
        if face is not None and len(kept):
            faces, counts = np.unique(face[kept], return_counts=True)
            steps[id] = kept[face[kept] == faces[counts.argmax()]]
    return steps


def _numbers(table: Table, place: int) -> np.ndarray | None:
    """A column's values, with NaN for a missing one. None if the column is text."""
    values, words = np.full(len(table.rows), np.nan), []
    for row, (number, cells) in enumerate(table.rows):
        cell = cells[place].lower() if place < len(cells) else ""
        if cell in ("true", "false"):
            values[row] = cell == "true"
        elif table.delimiter == "," and "," in cell and THOUSANDS.fullmatch(cell):
            raise table.error(number, f"the comma in '{cell}' may mark thousands or decimals. Save plain numbers.")
        elif cell not in MISSING:
            try:
                values[row] = float(cell.replace(",", "."))  # a decimal comma
            except ValueError:
                words.append((number, cells[place]))
    if len(words) > np.isfinite(values).sum():
        return None
    if words:
        raise table.error(words[0][0], f"'{words[0][1]}' in the column '{table.header[place]}' is not a number.")
    return values
