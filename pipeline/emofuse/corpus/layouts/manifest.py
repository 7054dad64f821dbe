"""A table with a row per clip: `label`, and any of the other columns that `Clip` has."""

import os
import posixpath
from collections.abc import Collection
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import get_args

from emofuse.corpus import columns, votes
from emofuse.corpus.cells import default_id
from emofuse.corpus.clips import Clip, Problem, canonical, splits_named
from emofuse.corpus.columns import Titles as Titles
from emofuse.corpus.folder import Folder, some
from emofuse.corpus.rows import INPUTS, Numbered, numbered_clips
from emofuse.corpus.rows import clips_of as clips_of
from emofuse.corpus.tables import Table, read_table
from emofuse.errors import UserError
from emofuse.settings.corpus import Column, CorpusSettings

EXPECTS = "a manifest.csv, .tsv, .xlsx or .jsonl, or Hugging Face's metadata.csv or .jsonl"
NAMES = ("manifest.csv", "manifest.tsv", "manifest.xlsx", "manifest.jsonl")
METADATA = ("metadata.csv", "metadata.jsonl")  # Hugging Face's, of which each folder may have one


def _tables(folder: Folder) -> list[str]:
    """The manifest, or else every file of metadata. JSON lines beside a spreadsheet are taken for an export of it."""
    names = sorted(name for name in os.listdir(folder.root) if name.lower() in NAMES)
    names = [name for name in names if not name.lower().endswith(".jsonl")] or names
    names = names or [path for path in folder.files if posixpath.basename(path).lower() in METADATA]
    for one, other in pairwise(names):
        if posixpath.dirname(one) == posixpath.dirname(other):
            raise UserError(f"{folder.root} holds both {one} and {other}. Keep the one that is up to date.")
    return names


def find(folder: Folder) -> Path | None:
    return next(map(folder.watch, _tables(folder)), None)


def recognises(folder: Folder) -> bool:
    return bool(_tables(folder))


def read(folder: Folder) -> list[Clip]:
    tables = {name: _read_table(folder, name) for name in _tables(folder)}
    clips = [clip for own in tables.values() for clip in own]
    if min(tables).lower() not in NAMES:
        _place_metadata(folder, tables)
    return clips


def _read_table(folder: Folder, name: str) -> list[Clip]:
    titles = column_titles(folder)
    table = open_table(folder, folder.watch(name), titles)
    titles = columns.inferred(table, columns.with_label(table, titles, folder.task), table.path.parent)
    clips = _inputs(folder, table, titles)
    check_gaps(folder, table, clips)
    folder.problems += votes.problems(table, clips)
    account(folder, table, titles)
    return list(clips.values())


def _place_metadata(folder: Folder, tables: dict[str, list[Clip]]) -> None:
    """Paths are relative to their table, and the names of folders give the splits."""
    clips = [clip for own in tables.values() for clip in own]
    ids_repeat = len({clip.id for clip in clips}) < len(clips)
    for name, own in tables.items():
        within = partial(posixpath.join, posixpath.dirname(name))
        for clip in own:
            is_path = clip.id == default_id(clip.video or clip.audio, clip.start, clip.end)
            clip.id = within(clip.id) if ids_repeat or is_path else clip.id
            clip.video, clip.audio = clip.video and within(clip.video), clip.audio and within(clip.audio)
    places = [
        posixpath.dirname(clip.video or clip.audio or name).split("/") for name, own in tables.items() for clip in own
    ]
    splits = splits_named({name for names in places for name in names})
    if len(set(splits.values())) > 1 and not any(clip.split for clip in clips):
        folder.read.append(f"folders as splits: {', '.join(sorted(splits))}")
        for clip, names in zip(clips, places, strict=True):
            clip.split = next(filter(None, map(splits.get, names)), "")


def read_unlabelled(path: Path, settings: CorpusSettings, feature_files: Collection[str] = ()) -> list[Clip]:
    """The clips of a manifest of any name, in its order, without their labels. Paths are relative to its folder."""
    folder = Folder(path.parent, settings, feature_files)
    titles = {column: title for column, title in column_titles(folder).items() if not column.startswith("label")}
    table = open_table(folder, path, titles)
    return list(_inputs(folder, table, columns.inferred(table, titles, folder.root)).values())


def _inputs(folder: Folder, table: Table, titles: Titles) -> Numbered:
    for place in columns.unread(table, titles):
        if paths := columns.paths_in(table, place):
            _name_paths(folder, table, titles, place, paths[0])
    return numbered_clips(table, titles, folder.problems, (*INPUTS, "id") if folder.feature_files else INPUTS)


def column_titles(folder: Folder) -> Titles:
    mapped = folder.settings.titles()
    taken = {canonical(title) for title in mapped.values() if title}
    return {column: None if column in taken else column for column in get_args(Column)} | mapped


def open_table(folder: Folder, path: Path, titles: Titles, text: str | None = None) -> Table:
    expected = {canonical(title) for title in titles.values() if title}
    return read_table(path, folder.settings.encoding, expected, folder.settings.sheet, header_required=True, text=text)


def account(folder: Folder, table: Table, titles: Titles) -> None:
    """Note which columns were read as what, and what else the table holds."""
    read = (
        column if canonical(table.header[place]) == column else f"'{table.header[place]}' as {column.partition(':')[0]}"
        for column, place in sorted(columns.places(table, titles).items(), key=lambda pair: pair[1])
    )
    name = table.path.relative_to(folder.root).as_posix()
    sheet = f", sheet '{table.sheet}'" if table.sheet else ""
    folder.read.append(f"{len(table.rows):,} rows of {name}{sheet}: {', '.join(read)}")
    if annotators := votes.vote_places(table):
        folder.read.append(f"the annotators' labels in {name}: {some(annotators, 10)}")
    kept = columns.others(table, titles).values()
    if ignored := [f"'{table.title(place)}'" for place in columns.unread(table, titles) if place not in kept]:
        folder.unread.append(f"columns of {name}: {', '.join(ignored)} (corpus.columns can map them)")
    if table.above:
        folder.unread.append(f"the rows above the header of {name}: {some(str(n) for n, _ in table.above)}")
    if table.other_sheets:
        folder.unread.append(f"sheets of {name}: {', '.join(table.other_sheets)}")


def _name_paths(folder: Folder, table: Table, titles: Titles, place: int, path: str) -> None:
    """A column of paths is unread, though the corpus is read as having no media."""
    found = columns.places(table, titles)
    if not found.keys() & {"video", "audio"} and titles["video"] and titles["audio"]:
        cause = (
            f"the column '{table.title(place)}' names media files, such as {path}, that are not in the corpus's folder"
        )
        if "text" not in found and not folder.feature_files:
            raise table.error(table.header_row, f"{cause}. The first was looked for at {table.path.parent / path}.")
        folder.problems.append(Problem("", "corpus", f"{cause}; it is not read"))


def check_gaps(folder: Folder, table: Table, clips: Numbered) -> None:
    """A name that is written only where it changes would leave its other rows free to cross folds."""
    dropped = {canonical(old) for old, new in folder.settings.labels.items() if not new}
    labelled = {number: clip for number, clip in clips.items() if canonical(clip.label) not in {"", *dropped}}
    split, fold = (any(getattr(clip, column) for clip in labelled.values()) for column in ("split", "fold"))
    for column, needed in (("fold", not split), ("speaker", not split and not fold), ("dialogue", False)):
        gaps = [number for number, clip in labelled.items() if not getattr(clip, column)]
        if not gaps or not any(getattr(clip, column) for clip in clips.values()):
            continue
        if needed:
            unknown = " (write 'unknown' where nobody knows)" if column == "speaker" else ""
            raise table.error(
                gaps[0],
                f"no {column}, though other rows have one. Fill it in{unknown}, or set corpus.columns.{column} to "
                f"null. Rows without: {some(map(str, gaps), 10)}.",
            )
        if column != "fold":
            folder.problems += [Problem(clips[n].id, column, f"no {column}, though other rows have one") for n in gaps]
