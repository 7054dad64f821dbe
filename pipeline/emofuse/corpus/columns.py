"""Finding our columns in a user's table."""

import re
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import get_args

from emofuse.corpus.clips import SPLITS, canonical
from emofuse.corpus.digests import is_file, signatures
from emofuse.corpus.folder_names import EMOTION
from emofuse.corpus.media_files import is_media, media_column
from emofuse.corpus.tables import Table
from emofuse.corpus.votes import vote_places
from emofuse.errors import UserError
from emofuse.settings.corpus import LABEL_PART, Column, label_titles
from emofuse.settings.model import Task

Titles = dict[str, str | None]  # the title of each of our columns in the user's table; None ignores the column
# Left unread, a column under one of these titles would let related clips leak across folds.
OTHER_TITLES = {
    "speaker": "speaker|spk|spkr|actor|participant|subject|subj|talker|person",
    "dialogue": "dialogue|dialog|conversation|conv",
    "split": "split|(data|sub)?set|(data)?split|partition|usage|mode|fold",
    "fold": "(k|cv)?fold",
}
SUFFIX = "(s|id|name|no|num|number|code)?"
# The titles of a label's columns, where no column is named `label`.
LABEL_PARTS: dict[Task, tuple[str, ...]] = {
    "regression": ("valence", "arousal", "activation", "dominance", "sentiment"),
    "multilabel": (
        f"{EMOTION.pattern}|trust|anticipation|optimism|pessimism|guilt|shame|admiration|amusement|annoyance"
        "|(dis)?approval|caring|confusion|curiosity|desire|disappointment|embarrassment|gratitude|grief|nervousness|pride"
        "|realization|relief|remorse",
    ),
}
SAMPLE = 200  # cells that tell whether a column holds paths


def places(table: Table, titles: Titles) -> dict[str, int]:
    found = {}
    for column, title in titles.items():
        place = table.column(title) if title else None
        if place is not None:
            found[column] = place
        elif title not in (None, column) or (column == "label" and not _has_parts(titles)):
            among = ", ".join(cell[:30] for cell in table.header[:20] if cell)
            remedy = f"Rename one, or set corpus.columns.{column.partition(':')[0]} in params.yaml to its name."
            for task in (task for task in LABEL_PARTS if column == "label" and _label_parts(table, task)):
                remedy += f" With `task: {task}`, the label is read from {', '.join(_label_parts(table, task))}."
            raise table.error(table.header_row, f"no '{title}' column among: {among}. {remedy}")
    return found


def _has_parts(titles: Titles) -> bool:
    return any(column.startswith(LABEL_PART) for column in titles)


def _label_parts(table: Table, task: Task) -> list[str]:
    """In the order of the usual names, so that moving a column changes nothing."""
    names = LABEL_PARTS.get(task, ())
    return [title for name in names for title in table.header if re.fullmatch(name, canonical(title))]


def with_label(table: Table, titles: Titles, task: Task) -> Titles:
    """`titles`, with the label's columns under their usual names if the table has no `label`."""
    if task == "classification" and sum(column.startswith(LABEL_PART) for column in titles) > 1:
        raise UserError(
            "params.yaml: corpus.columns.label names several columns. Set `task: regression` or `task: multilabel`."
        )
    parts = [title for column, title in titles.items() if title and column.startswith(LABEL_PART)]
    if len(parts) == 1 and task != "multilabel":
        return {column: title for column, title in titles.items() if title not in parts} | {"label": parts[0]}
    if titles["label"] != "label" or table.column("label") is not None:
        return titles
    if task == "multilabel" and (plural := [t for t in table.header if canonical(t) in ("labels", "emotions")]):
        return titles | {"label": plural[0]}
    return titles | label_titles(parts) if (parts := _label_parts(table, task)) else titles


def others(table: Table, titles: Titles) -> dict[str, int]:
    """The places of the columns that are kept for subgroups. One of ours that is set to null is not."""
    titled = ((table.header[place], place) for place in unread(table, titles) if any(table.header[place : place + 1]))
    kept: dict[str, int] = {}
    for title, place in titled:
        if canonical(title) not in (*get_args(Column), *titles) and not paths_in(table, place):
            kept.setdefault(title, place)
    return kept


def unread(table: Table, titles: Titles) -> list[int]:
    """The places of the columns that hold something and are not ours."""
    used = {*places(table, titles).values(), *vote_places(table).values()}
    width = max([len(table.header), *(len(cells) for _, cells in table.rows)])
    return [place for place in range(width) if place not in used and any(table.cells(place))]


def inferred(table: Table, titles: Titles, root: Path) -> Titles:
    """`titles`, with the columns that the table has under another usual title, or that hold paths of its media."""
    titles = dict(titles)

    def infer(column: str, fits: Callable[[int], bool]) -> None:
        if titles[column] != column or column in places(table, titles):
            return
        fitting = [place for place in unread(table, titles) if any(table.header[place : place + 1]) and fits(place)]
        if len(fitting) > 1 and not all(_same_groups(table, fitting[0], other) for other in fitting[1:]):
            names = " or ".join(f"'{table.header[place]}'" for place in fitting)
            remedy = f"Set corpus.columns.{column} to one of them, or to null to ignore them."
            raise table.error(table.header_row, f"is {names} the {column} column? {remedy}")
        if fitting:
            titles[column] = table.header[fitting[0]]

    def titled(pattern: str) -> Callable[[int], bool]:
        return lambda place: (
            bool(re.fullmatch(f"({pattern}){SUFFIX}", re.sub(r"[\W_]", "", canonical(table.header[place]))))
            and len(set(table.cells(place))) > 1
        )

    def holds_splits(place: int) -> bool:
        return len({SPLITS.get(canonical(cell)) for cell in set(table.cells(place))} - {None}) > 1

    if "fold" in (found := places(table, titles)) and "split" not in found and holds_splits(found["fold"]):
        titles["fold"] = None
    infer("split", lambda place: titled(OTHER_TITLES["split"])(place) and holds_splits(place))
    for column in ("speaker", "dialogue", "fold"):
        infer(column, titled(OTHER_TITLES[column]))
    if "speaker" not in places(table, titles):
        infer("dialogue", titled("session"))
    if table.column("file_name") is not None:  # as Hugging Face's metadata has it
        infer("text", titled("transcript(ion)?|sentence"))
    if not places(table, titles).keys() & {"video", "audio"}:
        infer("video", lambda place: _media_column(table, place, root) == "video")
        infer("audio", lambda place: _media_column(table, place, root) == "audio")
    return titles


def _same_groups(table: Table, one: int, other: int) -> bool:
    """Such as `speaker_id` and `speaker_name`. Two columns of paths are not the same for being distinct."""
    pairs = set(zip(table.cells(one), table.cells(other), strict=True))
    return len(table.rows) > len(pairs) == len(set(table.cells(one))) == len(set(table.cells(other)))


def paths_in(table: Table, place: int) -> list[str]:
    """A column's first cells, if most of them name media files."""
    cells = list(islice(filter(None, table.cells(place)), SAMPLE))
    return cells if sum(map(is_media, cells)) > len(cells) / 2 else []


def _media_column(table: Table, place: int, root: Path) -> str:
    paths = [path.replace("\\", "/") for path in paths_in(table, place)]
    if not any(map(is_file, signatures(root, paths))):
        return ""
    return "video" if "video" in map(media_column, paths) else "audio"
