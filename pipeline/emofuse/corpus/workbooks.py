"""Reading an Excel workbook's sheets as their user sees them."""

import datetime
import re
import warnings
import zipfile
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

from emofuse.errors import UserError

NO_VALUE = "#NO VALUE"  # stands for a formula that no spreadsheet has computed
NO_SECONDS = "(h:mm)"  # follows a time whose format shows no seconds


class Sheet(NamedTuple):
    name: str
    visible: bool
    rows: list[tuple[int, list[str]]]


def read_sheets(path: Path) -> list[Sheet]:
    written = _load(path, values=False)
    formulas = any(cell.data_type == "f" for sheet in written for cell in _cells(sheet).values())
    computed = _load(path, values=True) if formulas else written
    return [
        Sheet(sheet.title, sheet.sheet_state == "visible", _rows(sheet, values))
        for sheet, values in zip(written, computed, strict=True)
    ]


def _load(path: Path, values: bool) -> list[Any]:
    import openpyxl

    try:
        # openpyxl warns of the styles and drop-down lists that it would lose on saving.
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            return list(openpyxl.load_workbook(file, data_only=values, keep_links=False).worksheets)
    except zipfile.BadZipFile, KeyError, SyntaxError:
        raise UserError(
            f"{path} is not an Excel workbook, or is damaged or locked by a password. Save it again."
        ) from None


def _cells(sheet: Any) -> dict[tuple[int, int], Any]:
    """The cells that exist, by row and column. `iter_rows` would make one for every place up to the farthest."""
    return dict(sheet._cells)


def _rows(written: Any, computed: Any) -> list[tuple[int, list[str]]]:
    rows: dict[int, dict[int, str]] = defaultdict(dict)
    for (row, column), source in _cells(written).items():
        cell = computed.cell(row, column)
        # A formula that gave an empty text has the type 'str'.
        uncomputed = source.data_type == "f" and cell.value is None and cell.data_type == "n"
        if text := NO_VALUE if uncomputed else _shown(cell):
            rows[row][column] = text
    # Only downwards: what is merged across columns is a title or a note.
    for merged in written.merged_cells.ranges:
        if text := rows.get(merged.min_row, {}).get(merged.min_col, ""):
            for row in range(merged.min_row, merged.max_row + 1):
                if row in rows:
                    rows[row][merged.min_col] = text
    return [(row, [cells.get(n, "") for n in range(1, max(cells) + 1)]) for row, cells in sorted(rows.items())]


def _shown(cell: Any) -> str:
    """7 under the format 000 is `007`, and a time is a clock time."""
    value = cell.value
    if isinstance(value, datetime.time | datetime.timedelta):
        if isinstance(value, datetime.time):
            value = datetime.datetime.combine(datetime.date.min, value) - datetime.datetime.min
        minutes, seconds = divmod(value.total_seconds(), 60)
        clock = f"{minutes // 60:.0f}:{minutes % 60:02.0f}"
        shows_seconds = "s" in re.sub(r'\[\$.*?\]|".*?"', "", cell.number_format.lower())
        return f"{clock}:{seconds:06.3f}" if shows_seconds or seconds or not minutes else f"{clock} {NO_SECONDS}"
    if isinstance(value, int | float) and not isinstance(value, bool) and value == int(value):
        digits = cell.number_format or ""
        return str(int(value)).zfill(len(digits) if set(digits) == {"0"} else 0)
    return "" if value is None else str(value)
