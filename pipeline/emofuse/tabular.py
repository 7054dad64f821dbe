"""Tables as text, CSV, Markdown and LaTeX. Users' text stays text in each."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

Cells = Sequence[object]
FORMULA = re.compile(r"'*\s*[=+\-@]")
NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")
LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "±": r"$\pm$",
    "<": "$<$",
    ">": "$>$",
    "|": "$|$",
}


def percent(value: float | None, signed: bool = False) -> str:
    return "" if value is None else f"{100 * value:{'+' if signed else ''}.1f}"


def guard(cell: object) -> object:
    """A leading apostrophe stops a spreadsheet from running a cell as a formula."""
    return f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) and not NUMBER.fullmatch(cell) else cell


def unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell


def as_csv(header: Cells, rows: Iterable[Cells]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(guard, header))
    writer.writerows([round(cell, 6) if isinstance(cell, float) else guard(cell) for cell in row] for row in rows)
    return text.getvalue()


def printable(text: object) -> str:
    """Without the control characters by which a label could drive a terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", str(text))


def as_text(header: Cells, rows: Iterable[Cells], left: int = 1) -> str:
    """The first `left` columns are aligned left and the rest right."""
    lines = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    padded = (
        [cell.ljust(widths[n]) if n < left else cell.rjust(widths[n]) for n, cell in enumerate(line)] for line in lines
    )
    return "\n".join("  ".join(line).rstrip() for line in padded)


def as_markdown(header: Cells, rows: Iterable[Cells], left: int = 1) -> str:
    lines = [[re.sub(r"([\\|<>*`\[\]&])", r"\\\1", printable(cell)) for cell in row] for row in (header, *rows)]
    lines.insert(1, ["---" if column < left else "---:" for column in range(len(header))])
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def latex_text(text: object) -> str:
    return re.sub(r"[\\~^±<>|&%$#_{}]", lambda found: LATEX.get(found[0], f"\\{found[0]}"), printable(text))


def as_latex(header: Cells, rows: Iterable[Cells], left: int = 1) -> str:
    """A tabular that needs the booktabs package."""

    def line(row: Cells) -> str:
        cells = map(latex_text, row)
        return " & ".join(f"{{}}{cell}" if cell.startswith(("[", "*")) else cell for cell in cells) + r" \\"

    opening = rf"\begin{{tabular}}{{{'l' * left}{'r' * (len(header) - left)}}}"
    return "\n".join(
        [opening, r"\toprule", line(header), r"\midrule", *map(line, rows), r"\bottomrule", r"\end{tabular}", ""]
    )
