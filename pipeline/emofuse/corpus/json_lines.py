"""JSON lines as the rows of a table."""

import json
from pathlib import Path

from emofuse.corpus.clips import canonical
from emofuse.corpus.targets import SEPARATOR
from emofuse.errors import UserError

SUFFIXES = (".jsonl", ".ndjson")


def rows(path: Path, text: str) -> list[tuple[int, list[str]]]:
    """A header of every key, numbered as the first line is, and then each line's cells. Numbers stay as written."""
    titles: dict[str, str] = {}
    records = []
    for number, line in enumerate(text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1):
        if line.strip():
            record = _record(line, f"{path}, row {number}")
            records.append((number, {titles.setdefault(canonical(key), key): cell for key, cell in record.items()}))
    header = list(titles.values())
    body = [(number, [_cell(record.get(title)) for title in header]) for number, record in records]
    return [(body[0][0], list(map(_cell, header))), *body] if body else []


def _record(line: str, origin: str) -> dict[str, object]:
    try:
        record = json.loads(line, parse_float=str, parse_int=str, parse_constant=_constant, strict=False)
    except json.JSONDecodeError as error:
        raise UserError(
            f"{origin}: not JSON at character {error.colno}. Write one whole object on each line."
        ) from None
    if not isinstance(record, dict):
        raise UserError(
            f'{origin}: not an object, such as {{"text": "Hello", "label": "joy"}}. Write one on each line.'
        )
    return record


def _constant(name: str) -> str:
    """Python writes NaN for a missing number."""
    return "" if name == "NaN" else name


def _cell(value: object) -> str:
    """A list reads as `[joy;fear]`, and an object as `valence=3;arousal=2`."""
    if isinstance(value, dict):
        return SEPARATOR.join(f"{_cell(name)}={_cell(part)}" for name, part in value.items())
    if isinstance(value, list):
        return _cell(value[0]) if len(value) == 1 else f"[{SEPARATOR.join(map(_cell, value))}]"
    return "" if value is None else str(value).encode(errors="replace").decode()  # JSON allows half an emoji
