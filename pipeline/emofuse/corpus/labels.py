"""From labels as a corpus writes them to the form in `targets`, through `corpus.labels`.

A layout gives a label that has several columns as `valence=3;arousal=2.5` or `anger=1;joy=0`.
"""

import math
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial

from emofuse.corpus.clips import Clip, canonical
from emofuse.corpus.folder import Folder
from emofuse.corpus.targets import LONE_TARGET, NO_CLASS, SEPARATOR, join_classes, join_values, split_values
from emofuse.errors import UserError, suggest

LabelMap = Mapping[str, str | None]
MISSING = ("na", "n/a", "nan", "null", "?", "-")
MINUS = str.maketrans(dict.fromkeys("\u2212\u2010\u2011\u2012\u2013\u2014", "-") | {" ": None})
NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?")
THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
MARKS = {
    **dict.fromkeys(("true", "yes", "y", "x", "✓", "✔"), True),
    **dict.fromkeys(("false", "no", "n", ""), False),
}


def canonical_map(labels: LabelMap) -> dict[str, str | None]:
    return {canonical(old): None if new is None else canonical(new) for old, new in labels.items()}


def relabel(clips: list[Clip], folder: Folder, label_map: LabelMap) -> list[Clip]:
    """The clips that the map keeps, with their labels in the form of the folder's task."""
    mapping, written = canonical_map(label_map), {clip.label for clip in clips} - {""}

    def mapped(name: str) -> str | None:
        folder.labels_found.add(name)
        return mapping.get(name, name)

    read: Callable[[str], str | None]
    if folder.task == "regression":
        read = partial(_values, mapped=mapped, decimal_comma=_has_decimal_commas(written))
    elif folder.task == "multilabel":
        read = partial(_classes, mapped=mapped, whole={*mapping, *MISSING}, known=written)
    else:
        read = partial(_one_class, mapped=mapped, unmapped=written - mapping.keys(), are_scores=_are_scores(written))
    labels: dict[str, str | None] = {"": mapped("")}
    for clip in clips:
        try:
            if clip.label not in labels:
                labels[clip.label] = read(clip.label)
        except ValueError as error:
            raise UserError(f"{clip.origin or f'{folder.root}, clip {clip.id!r}'}: {error}") from None
    kept = folder.without(clips, lambda clip: labels[clip.label] is None, "clips whose label corpus.labels drops")
    for clip in kept:
        clip.label = labels[clip.label] or ""
    if folder.task == "regression":
        check_targets(kept)
    return kept


def check_targets(clips: Sequence[Clip]) -> None:
    """Refuse clips of a regression that don't all have the same targets, and put them in one order."""
    labelled = [clip for clip in clips if clip.label]
    names = list(split_values(labelled[0].label)) if labelled else []
    for clip in labelled:
        if (values := split_values(clip.label)).keys() != set(names):
            raise UserError(
                f"{clip.origin or clip.id}: its targets are {', '.join(values)}, but those of '{labelled[0].id}' are "
                f"{', '.join(names)}. Every labelled clip needs the same ones; corpus.columns.label chooses them."
            )
        clip.label = join_values({name: values[name] for name in names})


def refuse_unknown(labels: LabelMap, found: set[str], param: str) -> None:
    for old in sorted(canonical_map(labels).keys() - found):
        raise UserError(
            f"params.yaml: {param} names '{old}', which no clip has. {suggest(old, sorted(filter(None, found))[:50])}"
        )


def _number(text: str) -> float | None:
    plain = text.translate(MINUS)
    return value if NUMBER.fullmatch(plain) and math.isfinite(value := float(plain.replace(",", "."))) else None


def _has_decimal_commas(labels: Collection[str]) -> bool:
    cells = (cell for label in labels if "," in label for cell in _cells(label).values())
    return any("," in cell and not THOUSANDS.fullmatch(cell.translate(MINUS)) for cell in cells)


def _cells(label: str) -> dict[str, str]:
    pairs = [part.partition("=") for part in label.split(SEPARATOR)]
    if not all(name.strip() and sign for name, sign, _ in pairs):
        return {LONE_TARGET: label}
    return {name.strip(): cell.strip() for name, _, cell in pairs}


def _listed(label: str, separators: str) -> list[str]:
    """The names in `joy, fear` or in `['joy', 'fear']`."""
    inner = label[1:-1] if label[0] + label[-1] in ("[]", "()", "{}") else label
    names = (canonical(name.strip(" '\"")) for name in re.split(f"[{separators}]|(?<=') (?=')", inner))
    return list(filter(None, names))


def _are_scores(labels: Collection[str]) -> bool:
    return sum(_number(label) is not None for label in labels) > len(labels) / 2


def _one_class(label: str, mapped: Callable[[str], str | None], unmapped: set[str], are_scores: bool) -> str | None:
    if label in unmapped:
        names, cells = _listed(label, ";,|"), _cells(label)
        is_list = names != [label] and label[0] == "["
        if len(names) > 1 and (is_list or unmapped.issuperset(names)) and not (are_scores and _number(label)):
            raise ValueError(
                f"'{label}' is several classes. Set `task: multilabel`, or make it one class with corpus.labels."
            )
        if len(cells) > 1:
            raise ValueError(f"'{label}' is several labels. Set `task: regression` or `task: multilabel`.")
        if are_scores and (_number(label) or 0) % 1:
            other = " (or `task: multilabel`, if commas part classes)" if "," in label else ""
            raise ValueError(
                f"the label '{label}' is a score, not a class. Set `task: regression`{other}, or name each score's "
                "class in corpus.labels."
            )
    return mapped(label)


def _values(label: str, mapped: Callable[[str], str | None], decimal_comma: bool) -> str | None:
    cells = {name: mapped(cell) if cell else "" for name, cell in _cells(label).items()}
    if None in cells.values():
        return None
    if not any(cells.values()):
        return ""
    values = {}
    for name, cell in cells.items():
        what = "the label" if name == LONE_TARGET else name
        if not cell:
            raise ValueError(f"{name} is empty, though the clip has other targets. Fill in all of them, or none.")
        if (value := _number(cell)) is None:
            remedy = (
                "If it means no label, empty it, or map it to '' in corpus.labels."
                if cell in MISSING
                else "Correct it, name the columns of numbers in corpus.columns.label, or set `task: classification`."
            )
            raise ValueError(f"{what} '{cell}' is not a number, as `task: regression` needs. {remedy}")
        if not decimal_comma and THOUSANDS.fullmatch(cell.translate(MINUS)):
            raise ValueError(f"{what} '{cell}' could be {value:g} or {cell.replace(',', '')}. Write one of those.")
        values[name] = value
    return join_values(values)


def _is_marked(name: str, cell: str) -> bool:
    if cell in MARKS:
        return MARKS[cell]
    if (intensity := _number(cell)) is None or intensity < 0:
        raise ValueError(f"{name} is '{cell}'. Write 0 where the class is absent, and 1 or its intensity elsewhere.")
    return intensity > 0


def _classes(label: str, mapped: Callable[[str], str | None], whole: set[str], known: set[str]) -> str | None:
    """`whole` are never cut in parts. Spaces part only the `known` classes, since `very sad` is one."""
    if LONE_TARGET not in (cells := _cells(label)):
        names = [name for name, cell in cells.items() if _is_marked(name, cell)]
    elif "." in label and (_number(label) or 0) % 1:
        raise ValueError(f"the label '{label}' is a score, not a class. Set `task: regression`.")
    else:
        parts = [label] if label in whole else _listed(label, ";,|+/&")
        names = [name for part in parts for name in (part.split() if known.issuperset(part.split()) else [part])]
        if len(names) > 2 and set(names) <= {"0", "1"}:
            raise ValueError(f"'{label}' names no classes. List their names, or give each class a column of 0 and 1.")
    new = [mapped(name) for name in names or [NO_CLASS]]
    if not any(new):
        return "" if "" in new else None
    return join_classes(name for given in new if given for name in _listed(given, SEPARATOR) if name != NO_CLASS)
