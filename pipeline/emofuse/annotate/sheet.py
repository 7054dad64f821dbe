"""A manifest's text, read as the pipeline reads it. An edit rewrites the cells that change, and no other byte."""

import csv
import io
import os
import posixpath
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from emofuse.corpus import columns, votes
from emofuse.corpus.cells import clip_of
from emofuse.corpus.clips import Clip, canonical
from emofuse.corpus.folder import Folder
from emofuse.corpus.layouts import manifest
from emofuse.corpus.rows import INPUTS, numbered_clips
from emofuse.corpus.tables import text_rows
from emofuse.errors import UserError

OTHER = "other:"
# A row's cells by column: ours and the annotators' under our names, and the rest as OTHER and their title.
# Unlike a list of cells, it still fits after a column has been added or moved by hand.
Cells = dict[str, str]
Span = tuple[str, float, float | None]  # a file, a start and an end


class Line(NamedTuple):
    """A row of the file: its text, which may span lines and ends with its line break, and its cells' values."""

    text: str
    values: list[str]


class Sheet:
    """`lines` has every row of the file, blank ones and titles too. `clips` has the clips, by their place in it."""

    def __init__(self, folder: Folder, path: Path, text: str) -> None:
        self.folder, self.path, self.text = folder, path, text
        body, titles = text.lstrip("\ufeff"), manifest.column_titles(folder)
        self.table = table = manifest.open_table(folder, path, titles, body)
        # A column such as `actor` is inferred once it has two values, and a new row's empty cell would be the second.
        titles = columns.inferred(replace(table, rows=[*table.rows, (0, [])]), titles, folder.root)
        self.titles = titles
        if not titles["label"]:
            raise UserError(f"{path}: corpus.columns.label must name one column, for the page to write a class in.")
        self.numbered = numbered_clips(table, titles, [], INPUTS) if table.rows else {}

        physical = io.StringIO(body, newline="").readlines()
        numbers, values = zip(*text_rows(path, body, table.delimiter), strict=True)
        ends = [*numbers[1:], len(physical) + 1]
        self.lines = [
            Line("".join(physical[n - 1 : end - 1]), v) for n, end, v in zip(numbers, ends, values, strict=True)
        ]
        self.header = numbers.index(table.header_row)
        self.clips = {place: self.numbered[n] for place, n in enumerate(numbers) if n in self.numbered}
        self.names = self._names()

    def _names(self) -> list[str]:
        known = {place: name for name, place in columns.places(self.table, self.titles).items()}
        known |= {place: votes.PREFIX + name for name, place in votes.vote_places(self.table).items()}
        names, seen = [], Counter[str]()
        for place, title in enumerate(self.table.header):
            is_ignored = self.titles.get(canonical(title), "") is None
            name = known.get(place) or (canonical(title) if is_ignored else OTHER + title)
            names.append(name + "\n" * seen[name])  # titles may repeat, or be empty
            seen[name] += 1
        return names

    def cells(self, place: int) -> Cells:
        return {name: value for name, value in zip(self.names, self.lines[place].values, strict=False) if value}

    def clip(self, cells: Cells) -> Clip:
        values = {name: cells[name].strip() for name in cells.keys() & self.titles.keys()}
        try:
            return clip_of(values, 0, decimal_comma=self.table.delimiter == ";")
        except ValueError as error:
            raise UserError(f"That range can't be saved: {error}") from None

    def file(self, clip: Clip) -> str:
        """A clip's media, as the folder lists it."""
        path = clip.video or clip.audio
        if os.path.isabs(path) and (real := Path(path).resolve()).is_relative_to(self.folder.root):
            return real.relative_to(self.folder.root).as_posix()
        return posixpath.normpath(path)

    def find(self, cells: Cells) -> int | None:
        """The place of the row with this file and span, however they are written. Ids tell such rows apart."""
        id, places = cells.get("id", "").strip(), self._places.get(self.span(self.clip(cells)), [])
        return next((place for place in places if not id or self.cells(place).get("id", id).strip() == id), None)

    def span(self, clip: Clip) -> Span:
        return self.file(clip), clip.start or 0, clip.end

    @cached_property
    def _places(self) -> dict[Span, list[int]]:
        places: dict[Span, list[int]] = {}
        for place, clip in self.clips.items():
            places.setdefault(self.span(clip), []).append(place)
        return places

    def without(self, place: int) -> Sheet:
        return self._reread(self.lines[:place] + self.lines[place + 1 :])

    def with_row(self, place: int, cells: Cells) -> Sheet:
        lines, place = list(self.lines), min(max(place, self.header + 1), len(self.lines))
        newline = _ending(lines[self.header].text) or "\r\n"
        is_unended = not _ending(lines[place - 1].text)  # a file's last line may have no line break
        lines[place - 1] = lines[place - 1]._replace(text=lines[place - 1].text + newline * is_unended)
        empty = [""] * len(self.names)
        lines.insert(place, Line(self.table.delimiter.join(empty) + newline, empty))
        return self._updated(lines, {place: cells})

    def with_cells(self, updates: Mapping[int, Cells]) -> Sheet:
        return self._updated(list(self.lines), updates)

    def _updated(self, lines: list[Line], updates: Mapping[int, Cells]) -> Sheet:
        names = list(self.names)
        for name in (name for cells in updates.values() for name, value in cells.items() if value):
            if name not in names:
                title = self.titles.get(name) or name.removeprefix(OTHER).rstrip("\n")
                lines, names = self._with_column(lines, len(names), title), [*names, name]
        for place, cells in updates.items():
            lines[place] = self._set(lines[place], {names.index(n): v for n, v in cells.items() if n in names})
        return self._reread(lines)

    def _with_column(self, lines: list[Line], place: int, title: str) -> list[Line]:
        """Rows that were as wide as the header stay so, and a header that is repeated further down gets the title."""
        header = _stripped(lines[self.header])
        return [
            self._set(line, {place: title if _stripped(line) == header else ""}) if len(line.values) == place else line
            for line in lines
        ]

    def _set(self, line: Line, updates: Mapping[int, str]) -> Line:
        delimiter, ending = self.table.delimiter, _ending(line.text)
        text = line.text.removesuffix(ending)
        written = text.split(delimiter)
        if len(written) != len(line.values):  # a quoted cell holds the delimiter
            mark = re.escape(delimiter)
            written = re.findall(rf'( *"(?:[^"]|"")*" *|[^{mark}]*){mark}', text + delimiter)
        padding = [""] * (max(updates, default=0) + 1 - len(written))
        written, values = written + padding, line.values + padding
        for place, value in updates.items():
            old = written[place].lstrip(" ")
            is_always_quoted = old.startswith('"') and not _quoted(values[place], delimiter).startswith('"')
            indent = written[place].removesuffix(old)
            written[place], values[place] = indent + _quoted(value, delimiter, is_always_quoted), value
        return Line(delimiter.join(written) + ending, values)

    def _reread(self, lines: list[Line]) -> Sheet:
        """Raises what the pipeline would, for a row that it refuses."""
        mark = "\ufeff" * self.text.startswith("\ufeff")
        sheet = Sheet(self.folder, self.path, mark + "".join(line.text for line in lines))
        if list(map(_stripped, sheet.lines)) != list(map(_stripped, lines)):
            raise UserError(f"{self.path} would be misread with that text in it. Leave out its tabs and line breaks.")
        return sheet


def _stripped(line: Line) -> list[str]:
    return [value.strip() for value in line.values]


def _ending(text: str) -> str:
    return text[len(text.rstrip("\r\n")) :]


def _quoted(value: str, delimiter: str, always: bool = False) -> str:
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, quoting=csv.QUOTE_ALL if always else csv.QUOTE_MINIMAL)
    writer.writerows([[value]] if value or always else [])
    return text.getvalue().removesuffix("\r\n")
