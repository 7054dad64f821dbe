"""Editing a manifest in place. It is read again for every change, so whatever else wrote to it is kept."""

import codecs
import csv
import io
from dataclasses import dataclass, field
from pathlib import Path

from emofuse.corpus import columns
from emofuse.corpus.clips import canonical
from emofuse.corpus.folder import Folder, media_column
from emofuse.corpus.layouts import manifest
from emofuse.corpus.tables import Table, read_text, text_rows
from emofuse.errors import UserError
from emofuse.files import fingerprint, write_bytes
from emofuse.settings.corpus import CorpusSettings
from emofuse.tabular import guard

COLUMNS = ("video", "start", "end", "label", "speaker", "text")
Cells = list[str]


def _key(cells: Cells) -> str:
    """Names a row by its content, so that an edit never lands on a row that has moved or changed."""
    return fingerprint("\0".join(cell.strip() for cell in cells).rstrip("\0"))


@dataclass
class Sheet:
    """`lines` are all the file's rows, with any title and blank ones, and `header` is the position of its header."""

    path: Path
    settings: CorpusSettings
    titles: manifest.Titles
    lines: list[Cells] = field(default_factory=lambda: [[]])
    header: int = 0
    delimiter: str = ","
    newline: str = "\r\n"
    mark: str = "\ufeff"  # without it, Excel shows UTF-8 as Windows-1252

    @classmethod
    def open(cls, root: Path, settings: CorpusSettings) -> "Sheet":
        folder = Folder(root, settings)
        path, titles = manifest.find(folder), manifest.column_titles(folder)
        if path is None:
            return cls(root / "manifest.csv", settings, titles)
        if path.suffix.lower() == ".xlsx":
            raise UserError(
                f"{path} is a workbook, whose formatting an edit would lose. Replace it with manifest.csv (CSV UTF-8)."
            )
        if path.name.lower() not in ("manifest.csv", "manifest.tsv"):
            raise UserError(f"{path} can't be edited here. Replace it with manifest.csv or manifest.tsv.")
        table, content = manifest.open_table(folder, path, titles), path.read_bytes()
        titles = columns.inferred(table, titles, root)
        numbers, lines = zip(*text_rows(path, read_text(path, settings.encoding), table.delimiter), strict=True)
        newline, mark = "\r\n" if b"\r" in content else "\n", "\ufeff" * content.startswith(codecs.BOM_UTF8)
        return cls(path, settings, titles, list(lines), numbers.index(table.header_row), table.delimiter, newline, mark)

    def _table(self, rows: list[tuple[int, Cells]]) -> Table:
        stripped = [(number, [cell.strip() for cell in cells]) for number, cells in rows]
        return Table(self.path, self.lines[self.header], self.header + 1, stripped, self.delimiter)

    def _rows(self) -> list[tuple[int, Cells]]:
        body = enumerate(self.lines[self.header + 1 :], self.header + 2)
        return [
            (number, cells) for number, cells in body if any(map(str.strip, cells)) and cells != self.lines[self.header]
        ]

    def ranges(self) -> list[dict[str, object]]:
        """The rows as the pipeline reads them, each with its key."""
        found: list[dict[str, object]] = []
        for row in self._rows():
            for clip in manifest.clips_of(self._table([row]), self.titles, []):
                values = {
                    "file": clip.video or clip.audio,
                    "start": clip.start,
                    "end": clip.end,
                    "label": canonical(clip.label),
                }
                found.append({"key": _key(row[1]), **values, "speaker": clip.speaker, "text": clip.text})
        return found

    def find(self, key: str) -> int:
        for number, cells in self._rows():
            if _key(cells) == key:
                return number - 1
        raise UserError("That row has changed in the manifest. Reload the page.")

    def filled(self, cells: Cells, values: dict[str, str]) -> Cells:
        """`cells` with new values, adding to the header any column that it lacks."""
        values = {media_column(values["file"]) if name == "file" else name: value for name, value in values.items()}
        if (
            not cells
            and self._rows()
            and any(clip.split for clip in manifest.clips_of(self._table(self._rows()), self.titles, []))
        ):
            values["split"] = "train"
        if not values["speaker"].strip() and any(row["speaker"] for row in self.ranges() if row["key"] != _key(cells)):
            values["speaker"] = "unknown"  # an empty cell would be refused, as a name that was not filled down
        header, cells = self.lines[self.header], list(cells)
        for column in sorted(values, key=lambda name: COLUMNS.index(name) if name in COLUMNS else 0):
            title = self.titles[column] or column
            if self._table([]).column(title) is None:
                header += [""] * (max(map(len, self.lines[self.header :])) - len(header)) + [title]
            cells += [""] * (len(header) - len(cells))
            cells[self._table([]).column(title) or 0] = (
                values[column] if column in ("video", "audio") else str(guard(values[column]))
            )
        return cells

    def replace(self, place: int, old: Cells | None, new: Cells | None) -> None:
        """Insert, change or delete one row, and save, unless the pipeline would refuse the result."""
        place = self.find(_key(old)) if old else min(place, len(self.lines))
        self.lines[place : place + bool(old)] = [new] if new else []
        manifest.clips_of(self._table(self._rows()), self.titles, [])
        text, width = io.StringIO(), len(self.lines[self.header])
        rows = (
            cells + [""] * (width - len(cells)) if cells and n > self.header else cells
            for n, cells in enumerate(self.lines)
        )
        csv.writer(text, delimiter=self.delimiter, lineterminator=self.newline).writerows(rows)
        mark = self.mark if codecs.lookup(self.settings.encoding).name == "utf-8" else ""
        try:
            write_bytes(self.path.resolve(), (mark + text.getvalue()).encode(self.settings.encoding))
        except UnicodeError:
            raise UserError(
                f"That text can't be written in {self.settings.encoding}. Save the manifest as UTF-8."
            ) from None
