"""From the cells of a manifest's row to a clip. Each function raises ValueError with the remedy."""

import re

from emofuse import limits
from emofuse.corpus.clips import SPLITS, Clip, canonical
from emofuse.corpus.targets import SEPARATOR
from emofuse.corpus.times import parse_time
from emofuse.corpus.workbooks import NO_SECONDS, NO_VALUE
from emofuse.errors import suggest
from emofuse.tabular import unguard

SPREADSHEET_ERRORS = frozenset(
    ("#N/A", "#NAME?", "#REF!", "#VALUE!", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!", "#CALC!", "#ERROR!")
)
DITTO = frozenset(('"', '""', "''", "〃", "ditto"))
EARLIEST = 1  # seconds before its file at which a clip may start, as some of MOSEI's do
SHORTEST_SPAN = 0.005  # seconds; read as a fraction of a day, it is seven minutes


def check_cell(cell: str) -> None:
    if cell in SPREADSHEET_ERRORS:
        raise ValueError(f"holds the spreadsheet error {cell}. Type its value (after an apostrophe), or empty it.")
    if cell == NO_VALUE:
        raise ValueError(
            "is a formula that has no saved value. Save the workbook from a spreadsheet, or type it as text."
        )
    if cell.endswith(NO_SECONDS):
        clock = cell.split()[0]
        raise ValueError(f"shows {clock}, which Excel takes for hours and minutes. Write seconds, or h:mm:ss.")


def _span(values: dict[str, str], decimal_comma: bool) -> tuple[float | None, float | None]:
    def time(column: str) -> float | None:
        if (cell := unguard(values.get(column, ""))) in ("", "NaT"):  # pandas' missing time
            return None
        try:
            seconds = parse_time(cell, decimal_comma)
        except ValueError as error:
            raise ValueError(f"{column} '{values[column]}' {error}") from None
        if seconds <= -EARLIEST:
            raise ValueError(f"{column} '{cell}' is not a time in the file, as it is below zero.")
        return max(seconds, 0.0)

    start, end = time("start"), time("end")
    if end is not None and end <= (start or 0):
        raise ValueError(f"end ({values['end']}) is not after start ({values.get('start') or 0}).")
    if end is not None and end < 1 and end - (start or 0) < SHORTEST_SPAN:
        raise ValueError(
            f"end '{values['end']}' looks like a fraction of a day, as spreadsheets keep times. "
            "Format the cells as h:mm:ss.000, or multiply them by 86,400."
        )
    if start and start > limits.MEDIA_HOURS * 3600 and (values.get("video") or values.get("audio")):
        raise ValueError(
            f"start '{values['start']}' is past the limit of {limits.MEDIA_HOURS} hours. Write seconds or h:mm:ss."
        )
    return start, end


def label_of(values: dict[str, str], parts: dict[str, str]) -> str:
    """`parts` names each of a label's several columns."""
    cells = {name: canonical(unguard(values.get(column, ""))) for column, name in parts.items()}
    return SEPARATOR.join(f"{name}={cell}" for name, cell in cells.items()) if any(cells.values()) else ""


def clip_of(values: dict[str, str], position: int, decimal_comma: bool) -> Clip:
    start, end = _span(values, decimal_comma)
    split = canonical(values.get("split", ""))
    if split and split not in SPLITS:
        raise ValueError(f"'{values['split']}' is not a split. {suggest(split, ('train', 'dev', 'test'))}")
    turn = values.get("turn", "")
    if turn and not re.fullmatch(r"-?\d+([.,]0*)?", turn):
        raise ValueError(f"turn '{turn}' is not a whole number.")
    for column in ("label", "speaker", "dialogue", "fold"):
        if values.get(column) in DITTO:
            raise ValueError(f"the {column} is a ditto mark. Write it out in every row.")
    video, audio = (values.get(column, "").replace("\\", "/") for column in ("video", "audio"))
    default_turn = position if values.get("dialogue") and start is None else start or 0
    return Clip(
        id=values.get("id") or default_id(video or audio, start, end) or f"{position + 1:07}",
        label=unguard(values.get("label", "")),
        video=video,
        audio=audio,
        text=unguard(values.get("text", "")),
        speaker=unguard(values.get("speaker", "")),
        dialogue=values.get("dialogue", ""),
        turn=float(turn.replace(",", ".")) if turn else default_turn,
        split=SPLITS.get(split, ""),
        fold=re.sub(r"(?<=\d)[.,]0+$", "", values.get("fold", "")),  # pandas writes 1.0 in a column with gaps
        start=start,
        end=end,
    )


def default_id(path: str, start: float | None, end: float | None) -> str:
    if not path or (start is None and end is None):
        return path
    return f"{path}@{start or 0:.3f}-{'' if end is None else f'{end:.3f}'}"
