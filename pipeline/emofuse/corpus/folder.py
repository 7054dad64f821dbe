"""A corpus's folder, as layouts see it."""

import os
import posixpath
from functools import cached_property
from pathlib import Path

from emofuse.corpus.clips import Problem
from emofuse.errors import UserError
from emofuse.settings.corpus import CorpusSettings

VIDEO_SUFFIXES = (".mp4", ".mov", ".mkv", ".webm", ".m4v", ".avi", ".flv", ".wmv", ".mpg", ".mpeg", ".ts", ".mts")
AUDIO_SUFFIXES = (".wav", ".flac", ".aiff", ".aif", ".m4a", ".opus", ".ogg", ".mp3", ".aac", ".wma")  # best first


class Folder:
    """Notes every path that a layout relies on, so that a later run can tell by `stat` alone that nothing changed."""

    def __init__(self, root: Path, settings: CorpusSettings) -> None:
        if root.is_file():
            raise UserError(f"{root} is a file. Set `data` to the folder that holds the corpus.")
        if not root.is_dir():
            raise UserError(f"There is no folder {root}. Set `data` in params.yaml to the corpus's folder.")
        self.root = root
        self.settings = settings
        self.watched = {"."}
        self.problems: list[Problem] = []
        self.read: list[str] = []  # what was read as what
        self.unread: list[str] = []

    def watch(self, name: str) -> Path:
        self.watched.add(name)
        return self.root / name

    @cached_property
    def files(self) -> list[str]:
        """Every file's relative path, less hidden files and the litter that macOS leaves in archives."""
        found: list[str] = []
        visited = set()
        for top, folders, names in os.walk(self.root, followlinks=True):
            if (real := os.path.realpath(top)) in visited:
                folders.clear()
                continue
            visited.add(real)
            folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
            place = Path(top).relative_to(self.root).as_posix()
            self.watched.add(place)
            found += [name if place == "." else f"{place}/{name}" for name in names if not name.startswith(".")]
        return sorted(found)

    def media(self) -> list[tuple[str, str]]:
        """The path and stem of every media file, with lossless sound before lossy."""
        ranks = {suffix: rank for rank, suffix in enumerate(VIDEO_SUFFIXES + AUDIO_SUFFIXES)}
        parts = [(path, *posixpath.splitext(posixpath.basename(path))) for path in self.files]
        ranked = sorted((ranks[suffix.lower()], path, stem) for path, stem, suffix in parts if suffix.lower() in ranks)
        return [(path, stem) for _, path, stem in ranked]


def media_column(path: str) -> str:
    return "video" if path.lower().endswith(VIDEO_SUFFIXES) else "audio"
