"""Every change that the page has made, so that a row can be brought back whatever took it out of the manifest."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pydantic import ValidationError

from emofuse.annotate.changes import Change
from emofuse.annotate.sheet import Cells, Sheet, Span
from emofuse.errors import UserError


class Journal:
    """A file with a change on each line."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @contextmanager
    def recording(self, change: Change) -> Iterator[None]:
        """Written before the change is made, so that no crash loses a row, and taken back if the change fails."""
        with self.path.open("ab", buffering=0) as file:
            size = file.tell()
            try:
                file.write(b"\n" + change.model_dump_json().encode())  # a line that a crash cut short ends here
                yield
            except OSError, UserError:
                file.truncate(size)
                raise

    def missing(self, sheet: Sheet, file: str) -> list[Change]:
        """The changes that would restore a file's rows, in their last state. The latest comes first."""
        latest: dict[tuple[Span, str], Change] = {}

        def key(cells: Cells) -> tuple[Span, str]:
            return sheet.span(sheet.clip(cells)), cells.get("id", "")

        for line in self.path.read_bytes().splitlines() if self.path.exists() else ():
            with suppress(ValidationError, UserError):
                change = Change.model_validate_json(line)
                cells = change.after or change.before or {}
                if sheet.file(sheet.clip(cells)) == file:
                    latest.pop(key(change.before or cells), None)
                    latest[key(cells)] = Change(before=None, after=cells, place=change.place)
        return [change for change in reversed(latest.values()) if sheet.find(change.after or {}) is None]
