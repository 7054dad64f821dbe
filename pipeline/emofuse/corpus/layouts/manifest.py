"""A table with a row per clip: `label`, and any of the other columns that `Clip` has."""

import os
import re
from collections.abc import Collection
from pathlib import Path
from typing import get_args

from emofuse.corpus import columns
from emofuse.corpus.cells import check_cell, clip_of, label_of
from emofuse.corpus.clips import Clip, Problem, canonical
from emofuse.corpus.columns import Titles as Titles
from emofuse.corpus.folder import Folder, some
from emofuse.corpus.tables import Table, read_table
from emofuse.errors import UserError
from emofuse.settings.corpus import LABEL_PART, Column, CorpusSettings
from emofuse.tabular import unguard

EXPECTS = "a manifest.csv, manifest.tsv or manifest.xlsx"
NAMES = ("manifest.csv", "manifest.tsv", "manifest.xlsx")
INPUTS = ("video", "audio", "text")
Numbered = dict[int, Clip]  # by the number of the row


def find(folder: Folder) -> Path | None:
    names = sorted(name for name in os.listdir(folder.root) if name.lower() in NAMES)
    if len(names) > 1:
        raise UserError(f"{folder.root} holds both {names[0]} and {names[1]}. Keep the one that is up to date.")
    return folder.watch(names[0]) if names else None


def recognises(folder: Folder) -> bool:
    return find(folder) is not None


def read(folder: Folder) -> list[Clip]:
    titles = column_titles(folder)
    table = open_table(folder, find(folder) or folder.root / NAMES[0], titles)
    titles = columns.inferred(table, columns.with_label(table, titles, folder.task), folder.root)
    clips = _inputs(folder, table, titles)
    _check_gaps(folder, table, clips)
    account(folder, table, titles)
    return list(clips.values())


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
    return _numbered_clips(table, titles, folder.problems, (*INPUTS, "id") if folder.feature_files else INPUTS)


def column_titles(folder: Folder) -> Titles:
    mapped = folder.settings.titles()
    taken = {canonical(title) for title in mapped.values() if title}
    return {column: None if column in taken else column for column in get_args(Column)} | mapped


def open_table(folder: Folder, path: Path, titles: Titles) -> Table:
    expected = {canonical(title) for title in titles.values() if title}
    return read_table(path, folder.settings.encoding, expected, folder.settings.sheet, header_required=True)


def account(folder: Folder, table: Table, titles: Titles) -> None:
    """Note which columns were read as what, and what else the table holds."""
    read = (
        column if canonical(table.header[place]) == column else f"'{table.header[place]}' as {column.partition(':')[0]}"
        for column, place in sorted(columns.places(table, titles).items(), key=lambda pair: pair[1])
    )
    sheet = f", sheet '{table.sheet}'" if table.sheet else ""
    folder.read.append(f"{len(table.rows):,} rows of {table.path.name}{sheet}: {', '.join(read)}")
    kept = columns.others(table, titles).values()
    if ignored := [f"'{table.title(place)}'" for place in columns.unread(table, titles) if place not in kept]:
        folder.unread.append(f"columns of {table.path.name}: {', '.join(ignored)} (corpus.columns can map them)")
    if table.above:
        folder.unread.append(f"the rows above the header of {table.path.name}: {some(str(n) for n, _ in table.above)}")
    if table.other_sheets:
        folder.unread.append(f"sheets of {table.path.name}: {', '.join(table.other_sheets)}")


def clips_of(table: Table, titles: Titles, problems: list[Problem]) -> list[Clip]:
    return list(_numbered_clips(table, titles, problems, INPUTS).values())


def _numbered_clips(table: Table, titles: Titles, problems: list[Problem], inputs: tuple[str, ...]) -> Numbered:
    places = columns.places(table, titles)
    if not places.keys() & set(inputs):
        raise table.error(table.header_row, "no video, audio or text column. Rename one, or set corpus.columns.")
    parts = {c: re.sub("[;=]", " ", table.header[place]) for c, place in places.items() if c.startswith(LABEL_PART)}
    label, others = places.get(next(iter(parts), "label")), columns.others(table, titles)
    if label is not None:
        _refuse_lost_rows(table, label)
    width = max(place for place, title in enumerate(table.header) if title) + 1
    clips: Numbered = {}
    rows_by_id: dict[str, int] = {}
    for number, cells in table.rows:
        if any(cells[width:]) and table.delimiter:
            raise table.error(
                number, f"more cells than the header's {width}. Put text that holds '{table.delimiter}' in quotes."
            )
        values = {column: cells[place] for column, place in places.items() if place < len(cells)}
        values |= {"label": label_of(values, parts)} if parts else {}
        if _is_note(cells, values, inputs):
            note = " ".join(cells).strip()[:60]
            problems.append(Problem("", "corpus", f"row {number}, '{note}', is a note and not a clip; skipped"))
            continue
        for column, place in places.items():
            try:
                check_cell(values.get(column, ""))
            except ValueError as error:
                raise table.error(number, f"{table.cell_name(number, place)} {error}") from None
        try:
            clips[number] = clip = clip_of(values, len(clips), decimal_comma=table.delimiter == ";")
        except ValueError as error:
            raise table.error(number, str(error)) from None
        clip.origin = table.origin(number)
        clip.extra = {title: unguard(cells[place]) for title, place in others.items() if any(cells[place : place + 1])}
        if (first := rows_by_id.setdefault(clip.id, number)) != number:
            raise table.error(number, f"'{clip.id}' is already row {first}. Delete one, or give each row its own id.")
        if table.delimiter and label and len(cells) <= label:
            problems.append(Problem(clip.id, "label", "its row ends before the label column"))
    if any(clip.split for clip in clips.values()):
        for number, clip in clips.items():
            if clip.label and not clip.split:
                raise table.error(number, "no split, though other rows have one. Write train, dev or test.")
    return clips


def _is_note(cells: list[str], values: dict[str, str], inputs: tuple[str, ...]) -> bool:
    """A comment, a footer or a total. A labelled row is a clip even if it has no input."""
    if len(cells) == 1 and cells[0].startswith("#"):
        return True
    if any(map(values.get, inputs)):
        return False
    return not values.get("label") or canonical(cells[0]).startswith("total")


def _refuse_lost_rows(table: Table, label: int) -> None:
    """Rows of clips that stand above the header, or that a stray pair of quotes has made part of one cell."""
    labels = {canonical(cell) for cell in set(table.cells(label))} - {""}
    width = len(table.header)
    for number, cells in table.above:
        if len(cells) > label and canonical(cells[label]) in labels and sum(map(bool, cells)) > max(width / 2, 1):
            raise table.error(number, f"a clip stands above the header, which is row {table.header_row}. Move it.")
    for number, cells in table.rows if table.delimiter else ():
        for place in (place for place, cell in enumerate(cells) if "\n" in cell and table.delimiter in cell):
            lines = [line.split(table.delimiter) for line in table.delimiter.join(cells).split("\n") if line.strip()]
            position = label if label <= place else label - len(cells)  # counted from the side without the quote
            whole = [line for line in lines if len(line) >= len(cells) > label]
            with_label = sum(canonical(line[position]) in labels for line in whole)
            spaced = f"{table.delimiter} " in cells[place]  # as in prose
            if with_label > 1 or (len(whole) == len(lines) and len(cells) > 2 and not spaced):
                raise table.error(
                    number,
                    f"a quote opens here and closes in row {number + cells[place].count(chr(10))}, which makes these "
                    'rows one. Put each whole cell in quotes, and write each quote inside it twice ("").',
                )


def _name_paths(folder: Folder, table: Table, titles: Titles, place: int, path: str) -> None:
    """A column of paths is unread, though the corpus is read as having no media."""
    found = columns.places(table, titles)
    if not found.keys() & {"video", "audio"} and titles["video"] and titles["audio"]:
        cause = (
            f"the column '{table.title(place)}' names media files, such as {path}, that are not in the corpus's folder"
        )
        if "text" not in found and not folder.feature_files:
            raise table.error(table.header_row, f"{cause}. The first was looked for at {folder.root / path}.")
        folder.problems.append(Problem("", "corpus", f"{cause}; it is not read"))


def _check_gaps(folder: Folder, table: Table, clips: Numbered) -> None:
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
