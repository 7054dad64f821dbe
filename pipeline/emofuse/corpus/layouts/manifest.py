"""A table with a row per clip: `label`, and any of the other columns that `Clip` has."""

import os
import re
from pathlib import Path
from typing import get_args

from emofuse.corpus.clips import SPLITS, Clip, Problem, canonical
from emofuse.corpus.folder import Folder
from emofuse.corpus.tables import Table, read_table
from emofuse.corpus.times import parse_time
from emofuse.errors import UserError, suggest
from emofuse.settings.corpus import Column
from emofuse.tabular import unguard

EXPECTS = "a manifest.csv, manifest.tsv or manifest.xlsx"
NAMES = ("manifest.csv", "manifest.tsv", "manifest.xlsx")
Titles = dict[str, str | None]


def find(folder: Folder) -> Path | None:
    names = sorted(name for name in os.listdir(folder.root) if name.lower() in NAMES)
    if len(names) > 1:
        raise UserError(f"{folder.root} holds both {names[0]} and {names[1]}. Keep the one that is up to date.")
    return folder.watch(names[0]) if names else None


def recognises(folder: Folder) -> bool:
    return find(folder) is not None


def read(folder: Folder) -> list[Clip]:
    titles = column_titles(folder)
    return clips_of(open_table(folder, find(folder) or folder.root / NAMES[0], titles), titles, folder.problems)


def column_titles(folder: Folder) -> Titles:
    """The title of each of our columns in the user's table; None for one that is to be ignored."""
    mapped: Titles = {str(column): title for column, title in folder.settings.columns.items()}
    taken = {canonical(title) for title in mapped.values() if title}
    return {column: None if column in taken else column for column in get_args(Column)} | mapped


def open_table(folder: Folder, path: Path, titles: Titles) -> Table:
    return read_table(path, folder.settings.encoding, {canonical(title) for title in titles.values() if title})


def column_places(table: Table, titles: Titles) -> dict[str, int]:
    places = {}
    for column, title in titles.items():
        place = table.column(title) if title else None
        if place is not None:
            places[column] = place
        elif column == "label" or title not in (None, column):
            found = ", ".join(cell[:30] for cell in table.header[:20] if cell)
            remedy = f"Rename one, or set corpus.columns.{column} in params.yaml to its name."
            raise table.error(table.header_row, f"no '{title}' column among: {found}. {remedy}")
    return places


def clips_of(table: Table, titles: Titles, problems: list[Problem]) -> list[Clip]:
    places = column_places(table, titles)
    if not places.keys() & {"video", "audio", "text"}:
        raise table.error(table.header_row, "no video, audio or text column. Rename one, or set corpus.columns.")
    _refuse_near_misses(table, titles, places)
    width = max(place for place, title in enumerate(table.header) if title) + 1
    clips: list[Clip] = []
    rows_by_id: dict[str, int] = {}
    for number, cells in table.rows:
        if any(cells[width:]) and table.delimiter:
            raise table.error(
                number, f"more cells than the header's {width}. Put text that holds '{table.delimiter}' in quotes."
            )
        values = {column: cells[place] for column, place in places.items() if place < len(cells)}
        if _is_note(cells, values):
            problems.append(
                Problem(
                    "", "corpus", f"'{' '.join(cells).strip()[:60]}' in the manifest is a note, not a clip; skipped"
                )
            )
            continue
        try:
            clip = _clip(values, len(clips), decimal_comma=table.delimiter == ";")
        except ValueError as error:
            raise table.error(number, str(error)) from None
        if (first := rows_by_id.setdefault(clip.id, number)) != number:
            raise table.error(number, f"'{clip.id}' is already row {first}. Delete one, or give each row its own id.")
        if table.delimiter and len(cells) <= places["label"]:
            problems.append(Problem(clip.id, "label", "its row ends before the label column"))
        clips.append(clip)
    if any(clip.split for clip in clips):
        for clip in clips:
            if clip.label and not clip.split:
                raise table.error(
                    rows_by_id[clip.id], "no split, though other rows have one. Write train, dev or test."
                )
    elif any(clip.fold for clip in clips):
        for clip in clips:
            if clip.label and not clip.fold:
                raise table.error(rows_by_id[clip.id], "no fold, though other rows have one.")
    return clips


def _is_note(cells: list[str], values: dict[str, str]) -> bool:
    """A comment, a footer or a total. A labelled row is a clip even if it has no input."""
    if len(cells) == 1 and cells[0].startswith("#"):
        return True
    if any(map(values.get, ("video", "audio", "text"))):
        return False
    return not values.get("label") or canonical(cells[0]).startswith("total")


def _refuse_near_misses(table: Table, titles: Titles, places: dict[str, int]) -> None:
    """A column such as `speaker_id` that goes unread would let a speaker leak across folds."""
    for place, title in enumerate(table.header):
        match = re.fullmatch(r"(speaker|dialogue|split)(s|[ _-]?(id|name))", canonical(title))
        if match and match[1] not in places and titles[match[1]] and place not in places.values():
            remedy = f"Set corpus.columns.{match[1]} to '{title}' to use it, or to null to ignore it."
            raise table.error(table.header_row, f"is '{title}' the {match[1]} column? {remedy}")


def _clip(values: dict[str, str], position: int, decimal_comma: bool) -> Clip:
    def time(column: str) -> float | None:
        try:
            return parse_time(values[column], decimal_comma) if values.get(column) else None
        except ValueError as error:
            raise ValueError(f"{column} '{values[column]}' {error}") from None

    start, end = time("start"), time("end")
    if end is not None and end <= (start or 0):
        raise ValueError(f"end ({values['end']}) is not after start ({values.get('start') or 0}).")
    split = canonical(values.get("split", ""))
    if split and split not in SPLITS:
        raise ValueError(f"'{values['split']}' is not a split. {suggest(split, ('train', 'dev', 'test'))}")
    turn = values.get("turn", "")
    if turn and not re.fullmatch(r"-?\d+([.,]0*)?", turn):
        raise ValueError(f"turn '{turn}' is not a whole number.")
    video, audio = (values.get(column, "").replace("\\", "/") for column in ("video", "audio"))
    return Clip(
        id=values.get("id") or default_id(video or audio, start, end) or f"{position + 1:07}",
        label=unguard(values.get("label", "")),
        video=video,
        audio=audio,
        text=unguard(values.get("text", "")),
        speaker=unguard(values.get("speaker", "")),
        dialogue=values.get("dialogue", ""),
        turn=float(turn.replace(",", "."))
        if turn
        else (position if values.get("dialogue") and start is None else start or 0),
        split=SPLITS.get(split, ""),
        fold=re.sub(r"(?<=\d)[.,]0+$", "", canonical(values.get("fold", ""))),  # pandas writes 1.0 beside gaps
        start=start,
        end=end,
    )


def default_id(path: str, start: float | None, end: float | None) -> str:
    if not path or (start is None and end is None):
        return path
    return f"{path}@{start or 0:.3f}-{'' if end is None else f'{end:.3f}'}"
