"""Tables as text, CSV, Markdown and LaTeX. Users' text stays text in each."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby

Cells = Sequence[object]
FORMULA = re.compile(r"'*\s*[=+\-@]")
NUMBER = re.compile(r"[+-]?\d+(\.\d+)?(e[+-]?\d+)?")
LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "±": r"$\pm$",
    "<": "$<$",
    ">": "$>$",
    "|": "$|$",
    '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}",
    "-": "$-$",
}
LATEX_SPECIALS = re.compile(r"""[\\~^±<>|&%$#_{}"`]|(?<![\w-])-(?=\d)""")  # the last is a minus sign
# What pdfLaTeX can set with no package, besides ASCII: these, and Latin letters with one of these accents.
LATEX_LETTERS = "±ßÆæØøŒœŁł\u0131\u2013\u2014\u2018\u2019\u201c\u201d"
LATEX_ACCENTED = re.compile("[A-Za-z][\u0300-\u0304\u0306-\u0308\u030a-\u030c\u0327]")
OTHER_SCRIPT = r"\otherscript"  # takes text that pdfLaTeX can't set, and its code points


@dataclass(frozen=True)
class Marked:
    """A cell that may be bold, or carry significance stars."""

    text: str
    bold: bool = False
    stars: int = 0

    def __str__(self) -> str:
        return self.text + "*" * self.stars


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


def markdown_text(text: object) -> str:
    if isinstance(text, Marked) and text.bold:
        return f"**{markdown_text(text.text)}**" + r"\*" * text.stars
    return re.sub(r"([\\|<>*`\[\]&])", r"\\\1", printable(text))


def as_markdown(header: Cells, rows: Iterable[Cells], left: int = 1) -> str:
    lines = [list(map(markdown_text, row)) for row in (header, *rows)]
    lines.insert(1, ["---" if column < left else "---:" for column in range(len(header))])
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def _in_latex_fonts(character: str) -> bool:
    accented = character < "\u0180" and LATEX_ACCENTED.fullmatch(unicodedata.normalize("NFD", character))
    return character.isascii() or character in LATEX_LETTERS or bool(accented)


def latex_text(text: object) -> str:
    if isinstance(text, Marked):
        plain = latex_text(text.text)
        return (rf"\textbf{{{plain}}}" if text.bold else plain) + rf"\rlap{{$^{{{'*' * text.stars}}}$}}" * bool(
            text.stars
        )
    parts = []
    for settable, characters in groupby(unicodedata.normalize("NFC", printable(text)), _in_latex_fonts):
        part = "".join(characters)
        if settable:
            parts.append(LATEX_SPECIALS.sub(lambda found: LATEX.get(found[0], f"\\{found[0]}"), part))
        else:
            parts.append(f"{OTHER_SCRIPT}{{{part}}}{{{' '.join(f'U+{ord(letter):04X}' for letter in part)}}}")
    return "".join(parts)


def as_latex(header: Cells, rows: Iterable[Cells], left: int = 1) -> str:
    """A tabular that needs the booktabs package. Stars hang into a wider gap, so that the digits stay aligned."""

    def line(row: Cells) -> str:
        cells = map(latex_text, row)
        return " & ".join(f"{{}}{cell}" if cell.startswith(("[", "*")) else cell for cell in cells) + r" \\"

    rows = list(rows)
    starred = {n for row in rows for n, cell in enumerate(row) if isinstance(cell, Marked) and cell.stars}
    columns = ("l" if n < left else "r" + r"@{\hspace{2em}}" * (n in starred) for n in range(len(header)))
    opening = rf"\begin{{tabular}}{{{''.join(columns)}}}"
    return "\n".join(
        [opening, r"\toprule", line(header), r"\midrule", *map(line, rows), r"\bottomrule", r"\end{tabular}", ""]
    )
