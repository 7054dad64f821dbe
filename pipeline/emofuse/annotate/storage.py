"""The manifest on disk, which other tabs, other annotators and the user's own editor also write."""

import codecs
import os
import shutil
import threading
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from emofuse.annotate import changes
from emofuse.annotate.changes import Change
from emofuse.annotate.journal import Journal
from emofuse.annotate.sheet import Sheet
from emofuse.corpus.folder import Folder
from emofuse.corpus.layouts import manifest
from emofuse.corpus.tables import decoded
from emofuse.errors import UserError
from emofuse.settings.corpus import CorpusSettings

COLUMNS = ("video", "start", "end", "label", "speaker", "text")
LOCK_WAIT = 5  # seconds for another annotator's save to end
SETTLE = 0.02  # seconds for a program that opened the manifest just before a save to write to it


class Snapshot(NamedTuple):
    content: bytes | None  # None while there is no file
    sheet: Sheet


class ManifestFile:
    def __init__(self, root: Path, settings: CorpusSettings) -> None:
        self.root, self.settings = root, settings
        self.journal = Journal(root / ".manifest.journal")
        self._threads = threading.Lock()
        self._processes = FileLock(root / ".manifest.lock", LOCK_WAIT, mode=0o666)
        self._last: Snapshot | None = None

    def read(self) -> Snapshot:
        folder = Folder(self.root, self.settings)
        path = manifest.find(folder)
        if path is None:
            titles = manifest.column_titles(folder)
            mark = "\ufeff" * (codecs.lookup(self.settings.encoding).name == "utf-8")  # or Excel assumes Windows-1252
            header = ",".join(filter(None, map(titles.get, COLUMNS)))
            return Snapshot(None, Sheet(folder, self.root / "manifest.csv", f"{mark}{header}\r\n"))
        if path.suffix.lower() == ".xlsx":
            raise UserError(
                f"{path} is a workbook, whose formatting an edit would lose. Replace it with manifest.csv (CSV UTF-8)."
            )
        if path.name.lower() not in ("manifest.csv", "manifest.tsv"):
            raise UserError(f"{path} can't be edited here. Replace it with manifest.csv or manifest.tsv.")
        content, last = path.read_bytes(), self._last
        if not last or (last.content, last.sheet.path) != (content, path):
            self._last = last = Snapshot(content, Sheet(folder, path, decoded(path, content, self.settings.encoding)))
        return last

    def change(self, propose: Callable[[Sheet], Change]) -> tuple[Change, int]:
        """Returns the change as it was made, and how many rows were given an unknown speaker."""
        try:
            with self._threads, self._processes:
                content, old = self.read()
                sheet, change = changes.apply(old, propose(old))
                sheet, filled = changes.with_speakers(sheet)
                if sheet.text != old.text:
                    new = Snapshot(sheet.text.encode(self.settings.encoding), sheet)
                    _refuse_locked(old.path.resolve())
                    with self.journal.recording(change):
                        _replace(old.path.resolve(), content, new.content or b"")
                    self._last = new
                return change, filled
        except Timeout:
            raise UserError("Another emofuse annotate has locked the manifest. Try again, or stop it.") from None
        except UnicodeError:
            raise UserError(
                f"That text can't be written in {self.settings.encoding}. Save the manifest as UTF-8."
            ) from None
        except PermissionError:
            raise UserError(
                f"{self.root} is read-only, or another program, such as Excel, holds its manifest."
            ) from None


def _refuse_locked(path: Path) -> None:
    """A rename would heed neither of these."""
    if (lock := path.with_name(f".~lock.{path.name}#")).exists():
        raise UserError(f"{path.name} is open in LibreOffice. Close it there, or delete {lock} if it is not.")
    if path.exists() and not os.access(path, os.W_OK):
        raise UserError(f"{path} is read-only.")


def _replace(path: Path, expected: bytes | None, content: bytes) -> None:
    """Replace a file by rename, unless another program writes to it meanwhile.

    One that has the file open goes on writing to the old one after the rename, so that keeps a name for a moment.
    """
    name = uuid.uuid4().hex
    new, old = path.with_name(f".{name}.tmp"), path.with_name(f".{name}.old")
    overtaken = UserError(f"{path.name} was being changed by another program. Try again.")
    try:
        with new.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        with suppress(OSError):  # there may be no file yet, and FAT has neither modes nor links
            shutil.copymode(path, new)
            os.link(path, old)
        if (path.read_bytes() if path.exists() else None) != expected:
            raise overtaken
        new.replace(path)
        time.sleep(SETTLE)
        if old.exists() and old.read_bytes() != expected:
            if path.read_bytes() == content:
                old.replace(path)
                raise overtaken
            kept = old.replace(path.with_name(f"{path.stem}-conflict-{name[:8]}{path.suffix}"))
            raise UserError(f"{path.name} was changed twice during this save. The first change is kept in {kept}.")
    finally:
        new.unlink(missing_ok=True)
        old.unlink(missing_ok=True)
