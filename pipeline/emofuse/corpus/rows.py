"""From a table's rows to clips."""

import re

from emofuse.corpus import columns
from emofuse.corpus.cells import check_cell, clip_of, label_of
from emofuse.corpus.clips import Clip, Problem, canonical
from emofuse.corpus.columns import Titles
from emofuse.corpus.tables import Table
from emofuse.settings.corpus import LABEL_PART
from emofuse.tabular import unguard

INPUTS = ("video", "audio", "text")
Numbered = dict[int, Clip]  # by the number of the row


def clips_of(table: Table, titles: Titles, problems: list[Problem]) -> list[Clip]:
    return list(numbered_clips(table, titles, problems, INPUTS).values())


def numbered_clips(table: Table, titles: Titles, problems: list[Problem], inputs: tuple[str, ...]) -> Numbered:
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
