"""Times as people write them."""

import re
import unicodedata

TIME = re.compile(r"(?:(?:(\d+):)?(\d+):)?(\d+(?:[.,]\d*)?(?:e[+-]?\d\d?)?|[.,]\d+)\s*(?:s|sec|secs|seconds)?")
DAYS = re.compile(r"(-?\d+) days?,? *\+?")  # pandas writes 0 days 00:00:01.5, and -1 days +23:59:59.5 for -0.5 s
# Thousands are unmistakable only where a decimal mark follows them, or a space parts them.
THOUSANDS = re.compile(r"(?<=\d)(,(?=\d{3}\.\d)|\.(?=\d{3},\d)| (?=\d{3}\b))")


def parse_time(cell: str, decimal_comma: bool = False) -> float:
    """Read seconds, `m:s` or `h:m:s`. Raises ValueError with the remedy."""
    if days := DAYS.match(cell):
        return round(int(days[1]) * 86400 + parse_time(cell[days.end() :] or "0", decimal_comma), 6)
    if cell.startswith(("-", "\u2212")) and cell[1:2].isdigit():
        return -parse_time(cell[1:], decimal_comma)
    match = TIME.fullmatch(THOUSANDS.sub("", unicodedata.normalize("NFKC", cell)).lower())
    if not match:
        raise ValueError("is not a time. Write seconds (75.5) or a clock time (1:15.5 or 00:01:15,500).")
    if not decimal_comma and re.fullmatch(r"[1-9]\d{0,2},\d{3}", cell):
        raise ValueError(f"could be {cell.replace(',', '.')} or {cell.replace(',', '')} seconds. Write one of those.")
    hours, minutes, seconds = (float(part.replace(",", ".")) if part else 0 for part in match.groups())
    return round(hours * 3600 + minutes * 60 + seconds, 6)
