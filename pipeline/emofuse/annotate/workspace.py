"""One annotator's view of a folder: its files, its classes and the rows of a file."""

from collections import Counter
from functools import lru_cache
from pathlib import Path
from typing import Any

from emofuse.annotate.changes import UNNAMED, label_column, votes_of
from emofuse.annotate.playback import Media
from emofuse.annotate.sheet import Cells, Sheet
from emofuse.annotate.storage import ManifestFile
from emofuse.corpus import votes
from emofuse.corpus.clips import Clip, canonical
from emofuse.corpus.folder import Folder
from emofuse.corpus.labels import relabel
from emofuse.corpus.media_files import is_media, read_header
from emofuse.errors import UserError
from emofuse.settings import Settings

CLASSES = ("anger", "fear", "joy", "sadness")


class Workspace:
    """`annotator` is empty for whoever labels alone, or settles the annotators' ties."""

    def __init__(self, root: Path, settings: Settings, classes: list[str], annotator: str = "") -> None:
        self.root, self.settings, self.annotator = root, settings, canonical(annotator)
        self.manifest = ManifestFile(root, settings.corpus)
        self._cached_view = lru_cache(4)(self._view)  # each tab asks every few seconds
        if self.annotator == UNNAMED:
            raise UserError(f"'{UNNAMED}' stands for the labels that were given without a name. Choose another.")
        sheet = self.manifest.read().sheet
        self.files = self.list_files()
        if not self.files:
            raise UserError(f"{root} holds no video or audio files.")
        self.classes = list(dict.fromkeys(filter(None, map(canonical, classes))))
        if not self.classes and self._labels(sheet) <= set(CLASSES):
            self.classes = list(CLASSES)
        examples = [Clip(label, label, origin="--classes") for label in self.classes]
        relabel(examples, Folder(root, settings.corpus, task=settings.task), settings.corpus.labels)

    def list_files(self) -> list[str]:
        """Media inside the folder. A name that is not valid Unicode could not be written in the manifest."""
        paths = Folder(self.root, self.settings.corpus).files
        # One file's header speaks for all that have its unusual suffix, as there may be thousands of them.
        examples = {Path(path).suffix: path for path in paths if not is_media(path) and self._is_inside(path)}
        unusual = {suffix for suffix, path in examples.items() if read_header(self.root / path)}
        found = (path for path in paths if (is_media(path) or Path(path).suffix in unusual) and self._is_inside(path))
        self.files = [path for path in found if path.encode(errors="ignore").decode() == path]
        return self.files

    def _is_inside(self, name: str) -> bool:
        return (self.root / name).resolve().is_relative_to(self.root) and (self.root / name).is_file()

    def media(self, name: str) -> Media | None:
        path = self.root / name
        return Media(path, path.stat().st_mtime_ns) if name in self.files and self._is_inside(name) else None

    def _labels(self, sheet: Sheet) -> set[str]:
        given = {label for row in votes.by_row(sheet.table).values() for label in row.values()}
        return (given | {canonical(clip.label) for clip in sheet.clips.values()}) - {""}

    def view(self, file: str) -> dict[str, Any]:
        return self._cached_view(self.manifest.read().sheet, file)

    def _view(self, sheet: Sheet, file: str) -> dict[str, Any]:
        # Only ever added to, so that no class's key changes while somebody works.
        self.classes = [*self.classes, *sorted(self._labels(sheet) - set(self.classes))]
        rows: list[dict[str, Any]] = []
        counts, ranges, unlabelled = Counter[str](), Counter[str](), Counter[str]()
        for place, clip in sheet.clips.items():
            cells, name = sheet.cells(place), sheet.file(clip)
            label = votes.vote(cells.get(label_column(self.annotator), ""))
            counts[label] += 1
            ranges[name] += 1
            unlabelled[name] += not label
            rows += [self._row(clip, cells)] if name == file else []
        deleted = self.manifest.journal.missing(sheet, file)
        return {
            "file": file,
            "rows": sorted(rows, key=lambda row: row["start"]),
            "deleted": [
                self._row(sheet.clip(c.after), c.after) | {"change": c.model_dump()} for c in deleted if c.after
            ],
            "classes": [{"name": label, "count": counts[label]} for label in self.classes],
            "progress": {name: {"ranges": count, "unlabelled": unlabelled[name]} for name, count in ranges.items()},
            "speakers": sorted({clip.speaker for clip in sheet.clips.values()} - {""}),
        }

    def _row(self, clip: Clip, cells: Cells) -> dict[str, Any]:
        """A named annotator is not shown the others' labels, which would sway theirs."""
        return {
            "id": clip.id,
            "cells": cells,
            "start": clip.start or 0,
            "end": clip.end,
            "label": votes.vote(cells.get(label_column(self.annotator), "")),
            "speaker": clip.speaker,
            "text": clip.text,
            "votes": {} if self.annotator else votes_of(cells),
        }
