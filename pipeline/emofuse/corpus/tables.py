"""Reading a table as spreadsheets save it and as people type it."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import dropwhile, islice
from pathlib import Path

from emofuse import limits
from emofuse.corpus import json_lines
from emofuse.corpus.clips import canonical
from emofuse.corpus.workbooks import Sheet, read_sheets
from emofuse.errors import UserError, suggest

DELIMITERS = ",;\t|"
HEADER_WITHIN = 50  # rows
Rows = Iterator[tuple[int, list[str]]]
Score = Callable[[list[str]], int]
QUOTED = re.compile(r'"((?:[^"]|"")*)"')


@dataclass
class Table:
    """`rows` pairs each row's number, as an editor shows it, with its cells. Blank rows are gone."""

    path: Path
    header: list[str]
    header_row: int
    rows: list[tuple[int, list[str]]]
    delimiter: str
    above: list[tuple[int, list[str]]] = field(default_factory=list)  # the rows before the header
    sheet: str = ""
    other_sheets: list[str] = field(default_factory=list)

    def origin(self, row: int) -> str:
        return f"{self.path}, {f'sheet {self.sheet!r}, ' if self.sheet else ''}row {row}"

    def error(self, row: int, message: str) -> UserError:
        return UserError(f"{self.origin(row)}: {message}")

    def cells(self, place: int) -> Iterator[str]:
        return (cells[place] if place < len(cells) else "" for _, cells in self.rows)

    def title(self, place: int) -> str:
        return "".join(self.header[place : place + 1]) or f"untitled column {place + 1}"

    def cell_name(self, row: int, place: int) -> str:
        if not self.sheet:
            return f"the '{self.title(place)}' cell"
        from openpyxl.utils import get_column_letter

        return f"cell {get_column_letter(place + 1)}{row} ({self.title(place)})"

    def column(self, name: str) -> int | None:
        places = [place for place, title in enumerate(self.header) if canonical(title) == canonical(name)]
        if len(places) > 1:
            raise self.error(self.header_row, f"two columns are named '{name}'. Rename or delete one.")
        return places[0] if places else None


def read_text(path: Path, encoding: str) -> str:
    return decoded(path, path.read_bytes(), encoding).lstrip("\ufeff")


def decoded(path: Path, content: bytes, encoding: str) -> str:
    try:
        text = content.decode(encoding)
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


def read_table(
    path: Path,
    encoding: str,
    expected: set[str],
    sheet: str | None = None,
    header_required: bool = False,
    text: str | None = None,
) -> Table:
    """The header is the early row that holds the most `expected` names, under any delimiter or on any visible sheet.

    Where no row holds one, it is the first row, unless `header_required`. A CSV's `text` is read in place of its file.
    """
    if text is None and path.stat().st_size > limits.MANIFEST_BYTES:
        raise UserError(f"{path} is above the limit of {limits.MANIFEST_BYTES >> 30} GB. Split the corpus.")

    def score(cells: list[str]) -> int:
        return len(expected & {canonical(cell) for cell in cells})

    source: Iterable[tuple[int, list[str]]]
    if path.suffix.lower() == ".xlsx":
        sheets = read_sheets(path)
        chosen = _choose_sheet(path, sheets, sheet, score)
        delimiter, source, sheet = "", chosen.rows, chosen.name
        head = [cells for _, cells in chosen.rows[:HEADER_WITHIN]]
        others = [f"'{s.name}'{'' if s.visible else ' (hidden)'}" for s in sheets if s is not chosen and s.rows]
    elif path.suffix.lower() in json_lines.SUFFIXES:
        source, head, delimiter, sheet, others = json_lines.rows(path, read_text(path, encoding)), [], "", "", []
    else:
        text = read_text(path, encoding) if text is None else text
        csv.field_size_limit(limits.MANIFEST_BYTES)
        lines = list(islice(filter(str.strip, text[:65536].splitlines()), HEADER_WITHIN))
        heads = {delimiter: [_split(line, delimiter) for line in lines] for delimiter in DELIMITERS}
        delimiter = max(
            DELIMITERS, key=lambda d: (max(map(score, heads[d]), default=0), sum(len(row) > 1 for row in heads[d]))
        )
        source, head, sheet, others = text_rows(path, text, delimiter), heads[delimiter], "", []
    if header_required and head and not any(map(score, head)):
        raise UserError(
            f"{path} has no header: no row names a column such as 'label' or 'text'. Its first row is: "
            f"{', '.join(cell[:30] for cell in head[0][:20])}. Add a header, or give its names in corpus.columns."
            + (f" Its other sheets, which corpus.sheet can choose: {', '.join(others)}." if others else "")
        )
    stripped = ((number, [cell.strip() for cell in cells]) for number, cells in source)
    rows = list(islice((row for row in stripped if any(row[1])), limits.MANIFEST_ROWS + HEADER_WITHIN))
    if not rows:
        raise UserError(f"{path} is empty. It needs a header row and a row for each clip.")
    first = max(range(min(len(rows), HEADER_WITHIN)), key=lambda place: score(rows[place][1]))
    if len(rows) - first - 1 > limits.MANIFEST_ROWS:
        raise UserError(f"{path} is above the limit of {limits.MANIFEST_ROWS:,} rows. Split the corpus.")
    number, header = rows[first]
    body = [row for row in rows[first + 1 :] if row[1] != header]
    return Table(path, header, number, body, delimiter, rows[:first], sheet, others)


def _choose_sheet(path: Path, sheets: list[Sheet], wanted: str | None, score: Score) -> Sheet:
    if wanted is not None:
        for sheet in sheets:
            if canonical(sheet.name) == canonical(wanted):
                return sheet
        raise UserError(f"{path} has no sheet '{wanted}'. {suggest(wanted, [sheet.name for sheet in sheets])}")

    def best(sheet: Sheet) -> int:
        """The last row is left out, as a header with nothing under it holds no clips."""
        return max((score(cells) for _, cells in sheet.rows[:-1][:HEADER_WITHIN]), default=0)

    visible = [sheet for sheet in sheets if sheet.visible] or sheets
    chosen = max(visible, key=lambda sheet: (best(sheet), bool(sheet.rows)))
    # A sheet of counts or a code book has some of the titles too, but far from all.
    alike = [f"'{sheet.name}'" for sheet in visible if best(sheet) > 0.7 * best(chosen) > 1]
    if len(alike) > 1:
        raise UserError(
            f"{path} has clips on the sheets {' and '.join(alike)}. Put them on one sheet, or set corpus.sheet in "
            "params.yaml to the one to read."
        )
    return chosen


def _split(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])


def text_rows(path: Path, text: str, delimiter: str) -> Rows:
    # Most programs write TSV with no quoting, so a quote in it is text unless it encloses its cell.
    if delimiter == "\t" and '"' in text and _one_row_per_line(text):
        for number, line in enumerate(io.StringIO(text, newline=None), 1):
            yield number, [_unquoted(cell) for cell in line.removesuffix("\n").split("\t")]
        return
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


def _one_row_per_line(text: str) -> bool:
    """Whether every line after any title has the same number of tabs."""
    lines = dropwhile(lambda line: "\t" not in line, io.StringIO(text, newline=None))
    return len({line.count("\t") for line in lines if line.strip()}) == 1


def _unquoted(cell: str) -> str:
    return quoted[1].replace('""', '"') if (quoted := QUOTED.fullmatch(cell.strip())) else cell
