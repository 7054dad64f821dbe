"""Changes to one row of a manifest. Each is checked against the row as it now is, and can be undone."""

from typing import Annotated

from pydantic import BaseModel, Field, StringConstraints

from emofuse import limits
from emofuse.annotate.sheet import OTHER, Cells, Sheet
from emofuse.corpus import votes
from emofuse.corpus.clips import canonical
from emofuse.corpus.layouts import manifest
from emofuse.corpus.media_files import is_media, media_column, read_header
from emofuse.errors import UserError
from emofuse.tabular import guard

NO_SPEAKER = "unknown"
UNNAMED = "unnamed"  # the annotator of a label that was there before any named one gave theirs
Seconds = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class ConflictError(UserError):
    """The row is not as the page last saw it, so trying again would not help."""


class Change(BaseModel):
    """With no `before` it adds a row at `place` among the file's rows, and with no `after` it removes one."""

    before: Cells | None
    after: Cells | None
    place: int = 0


class Fields(BaseModel):
    """What the user has set. The rest of a row stays as it is written."""

    start: Seconds | None = None
    end: Seconds | None = None
    label: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)] | None = None
    speaker: Annotated[str, StringConstraints(strip_whitespace=True, max_length=100)] | None = None
    text: Annotated[str, StringConstraints(strip_whitespace=True, max_length=limits.TEXT_CHARACTERS)] | None = None


def label_column(annotator: str) -> str:
    return votes.PREFIX + annotator if annotator else "label"


def votes_of(cells: Cells) -> votes.Votes:
    given = {name: votes.vote(cell) for name, cell in cells.items() if name.startswith(votes.PREFIX)}
    return {name.removeprefix(votes.PREFIX): label for name, label in given.items() if label}


def saving(sheet: Sheet, file: str, before: Cells | None, fields: Fields, annotator: str) -> Change:
    after = dict(before or {_media_column(sheet, file): file})
    old = sheet.clip(after)
    if sheet.file(old) != file:
        raise UserError(f"A manifest can't name '{file}'. Take the backslashes and outer spaces out of its name.")
    for name, value in fields.model_dump(exclude_none=True).items():
        if name == "label":
            column = label_column(annotator)
            if votes.vote(after.get(column, "")) != canonical(value):
                after[column] = _spelling(sheet, value)
        elif value != getattr(old, name):
            after[name] = _time(sheet, value) if name in ("start", "end") else str(guard(value))
    return Change(before=before, after=after, place=len(sheet.lines))


def deleting(cells: Cells, annotator: str) -> Change:
    """Of a row that others have labelled, an annotator takes away only their own label."""
    given = votes_of(cells)
    if not annotator or given.keys() == {annotator} or not (given or cells.get("label")):
        return Change(before=cells, after=None)
    if annotator not in given:
        raise UserError("Others have labelled that range. To delete it, run emofuse annotate without --annotator.")
    return Change(before=cells, after=cells | {label_column(annotator): ""})


def _media_column(sheet: Sheet, file: str) -> str:
    header = None if is_media(file) else read_header(sheet.folder.root / file)
    return header.column if header else media_column(file)


def _spelling(sheet: Sheet, label: str) -> str:
    """As the manifest writes that class, such as `Joy`."""
    return str(guard(next((clip.label for clip in sheet.clips.values() if canonical(clip.label) == label), label)))


def _time(sheet: Sheet, seconds: float) -> str:
    """A spreadsheet that writes decimal commas would read 1.500 as 1,500."""
    times = (sheet.cells(place).get(name, "") for place in sheet.clips for name in ("start", "end"))
    has_commas = sheet.table.delimiter == ";" and any("," in time for time in times)
    return f"{seconds:.3f}".replace(".", "," if has_commas else ".")


def apply(sheet: Sheet, change: Change) -> tuple[Sheet, Change]:
    """The new sheet, and the change as it was made: swapping its `before` and `after` undoes it."""
    before, after = change.before, change.after
    if before is None:
        after = _with_majority({}, after or {})
        _refuse_twice(sheet, after, None)
        after = _with_split(sheet, after)
        return sheet.with_row(change.place, after), change.model_copy(update={"after": after})

    place = sheet.find(before)
    if place is None:
        raise ConflictError("That range has been moved or deleted, in another tab or by hand.")
    now = sheet.cells(place)
    if after is None:
        _refuse_stale(before, now, [*before, *now])
        return sheet.without(place), Change(before=now, after=None, place=place)

    edits = {name: after.get(name, "") for name in [*after, *before] if after.get(name, "") != before.get(name, "")}
    _refuse_stale(before, now, list(edits))
    _refuse_twice(sheet, now | edits, place)
    new = _with_split(sheet, _with_majority(now, now | edits))
    updates = {name: value for name, value in new.items() if value != now.get(name, "")}
    return sheet.with_cells({place: updates}), Change(before=now, after=now | edits, place=place)


def _refuse_twice(sheet: Sheet, cells: Cells, place: int | None) -> None:
    if sheet.find(cells) not in (None, place):
        raise ConflictError("The manifest already has that range.")


def _refuse_stale(seen: Cells, now: Cells, names: list[str]) -> None:
    """The file and span found the row, and a spreadsheet may have written them anew."""

    def value(cells: Cells, name: str) -> str:
        text = cells.get(name, "").strip()
        return text or NO_SPEAKER if name == "speaker" else text

    for name in names:
        if name not in ("video", "audio", "start", "end") and value(seen, name) != value(now, name):
            raise ConflictError(
                f"That range's '{name.removeprefix(OTHER)}' has been changed, in another tab or by hand."
            )


def _with_majority(old: Cells, new: Cells) -> Cells:
    """A label that somebody has set against the votes, or to settle a tie, stands."""
    old_votes, label = votes_of(old), votes.vote(new.get("label", ""))
    if votes_of(new) == old_votes:
        return new
    if old and label and not old_votes:
        new = new | {label_column(UNNAMED): new["label"]}
    elif label and label != votes.majority(old_votes.values()):
        return new
    winner = votes.majority(votes_of(new).values())
    spellings = (new[label_column(name)] for name, given in votes_of(new).items() if given == winner)
    return new if winner == label else new | {"label": next(spellings, "")}


def _with_split(sheet: Sheet, cells: Cells) -> Cells:
    """The pipeline wants a split or a fold on every labelled row or on none. A fold keeps speakers and files whole."""
    clips, own = sheet.clips.values(), sheet.clip(cells)
    if any(clip.split for clip in clips):
        return cells if own.split else cells | {"split": "train"}
    folded = [clip for clip in clips if clip.fold]
    if own.fold or not folded:
        return cells
    speaker = canonical(own.speaker)
    related = [clip for clip in folded if speaker and canonical(clip.speaker) == speaker]
    related += [clip for clip in folded if sheet.file(clip) == sheet.file(own)]
    folds = [clip.fold for clip in folded]
    return cells | {"fold": related[0].fold if related else min(dict.fromkeys(folds), key=folds.count)}


def with_speakers(sheet: Sheet) -> tuple[Sheet, int]:
    """Once a speaker is named, cross-validation wants one on every labelled row. Returns how many rows got one."""
    clips = sheet.clips.values()
    is_needed = any(clip.speaker for clip in clips) and not any(c.label and (c.split or c.fold) for c in clips)
    gaps = [place for place, clip in sheet.clips.items() if is_needed and clip.label and not clip.speaker]
    if gaps:
        sheet = sheet.with_cells({place: {"speaker": NO_SPEAKER} for place in gaps})
    manifest.check_gaps(sheet.folder, sheet.table, sheet.numbered)
    return sheet, len(gaps)
