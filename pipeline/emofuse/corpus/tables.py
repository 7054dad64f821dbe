"""Reading a table as spreadsheets save it and as people type it."""

import csv
import datetime
import io
import re
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from emofuse import limits
from emofuse.corpus.clips import canonical
from emofuse.errors import UserError

DELIMITERS = ",;\t|"
HEADER_WITHIN = 50  # rows
Rows = Iterator[tuple[int, list[str]]]
Score = Callable[[list[str]], int]


@dataclass
class Table:
    """`rows` pairs each row's number, as an editor shows it, with its cells. Blank rows are gone."""

    path: Path
    header: list[str]
    header_row: int
    rows: list[tuple[int, list[str]]]
    delimiter: str

    def error(self, row: int, message: str) -> UserError:
        return UserError(f"{self.path}, row {row}: {message}")

    def column(self, name: str) -> int | None:
        places = [place for place, title in enumerate(self.header) if canonical(title) == canonical(name)]
        if len(places) > 1:
            raise self.error(self.header_row, f"two columns are named '{name}'. Rename or delete one.")
        return places[0] if places else None


def read_text(path: Path, encoding: str) -> str:
    try:
        text = path.read_bytes().decode(encoding).lstrip("\ufeff")
    except LookupError:
        raise UserError(f"params.yaml: corpus.encoding can't be '{encoding}'. Try utf-8, cp1252 or utf-16.") from None
    except UnicodeError:
        text = "\0"
    if "\0" in text:
        raise UserError(
            f"{path} is not {encoding.upper()} text. Save it as CSV UTF-8, or set corpus.encoding in params.yaml "
            "to its encoding (Excel's plain CSV is often cp1252, and its Unicode Text is utf-16)."
        )
    return text


def read_table(path: Path, encoding: str, expected: set[str]) -> Table:
    """The header is the early row that holds the most `expected` names, under any delimiter or on any sheet."""
    if path.stat().st_size > limits.MANIFEST_BYTES:
        raise UserError(f"{path} is above the limit of {limits.MANIFEST_BYTES >> 30} GB. Split the corpus.")

    def score(cells: list[str]) -> int:
        return len(expected & {canonical(cell) for cell in cells})

    if path.suffix.lower() == ".xlsx":
        delimiter, source = "", _sheet_rows(path, score)
    else:
        text = read_text(path, encoding)
        csv.field_size_limit(limits.MANIFEST_BYTES)
        head = text[:65536].splitlines()[:HEADER_WITHIN]
        delimiter = max(DELIMITERS, key=lambda d: max((score(_split(line, d)) for line in head), default=0))
        source = text_rows(path, text, delimiter)
    stripped = ((number, [cell.strip() for cell in cells]) for number, cells in source)
    rows = list(islice((row for row in stripped if any(row[1])), limits.MANIFEST_ROWS + HEADER_WITHIN))
    if not rows:
        raise UserError(f"{path} is empty. It needs a header row and a row for each clip.")
    first = max(range(min(len(rows), HEADER_WITHIN)), key=lambda place: score(rows[place][1]))
    if len(rows) - first - 1 > limits.MANIFEST_ROWS:
        raise UserError(f"{path} is above the limit of {limits.MANIFEST_ROWS:,} rows. Split the corpus.")
    number, header = rows[first]
    return Table(path, header, number, [row for row in rows[first + 1 :] if row[1] != header], delimiter)


def _split(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])


def text_rows(path: Path, text: str, delimiter: str) -> Rows:
    # Stray spaces after a closing quote. Inside a quoted cell a quote is doubled, so these can't be text.
    text = re.sub(rf'((?<!")(?:"")*") +(?=[{re.escape(delimiter)}\r\n]|\Z)', r"\1", text) if '" ' in text else text
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True, strict=True)
    number = 1
    try:
        for cells in reader:
            yield number, cells
            number = reader.line_num + 1
    except csv.Error:
        raise UserError(
            f"{path}, row {number}: a cell opens with a quote but does not end with one. "
            'Put the whole cell in quotes, and write each quote inside it twice ("").'
        ) from None


def _sheet_rows(path: Path, score: Score) -> Rows:
    import openpyxl

    def rows(sheet: Any) -> Rows:
        sheet.reset_dimensions()  # some writers state them wrongly
        return ((number, [_shown(cell) for cell in cells]) for number, cells in enumerate(sheet.iter_rows(), 1))

    def best(sheet: Any) -> int:
        return max((score(cells) for _, cells in islice(rows(sheet), HEADER_WITHIN)), default=0)

    try:
        with path.open("rb") as file:
            yield from rows(max(openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets, key=best))
    except (zipfile.BadZipFile, KeyError, SyntaxError):
        raise UserError(
            f"{path} is not an Excel workbook, or is damaged or locked by a password. Save it again."
        ) from None


def _shown(cell: Any) -> str:
    """A cell's value as its user sees it: 7 under the format 000 is `007`, and a time is a clock time."""
    value = cell.value
    if isinstance(value, datetime.timedelta):
        return f"0:0:{value.total_seconds()}"
    if isinstance(value, int | float) and not isinstance(value, bool) and value == int(value):
        digits = cell.number_format or ""
        return str(int(value)).zfill(len(digits) if set(digits) == {"0"} else 0)
    return "" if value is None else str(value)
