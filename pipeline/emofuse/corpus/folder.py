"""A corpus's folder, as layouts see it."""

import os
import posixpath
from collections.abc import Callable, Collection, Iterable
from functools import cached_property
from itertools import filterfalse
from pathlib import Path

from emofuse.corpus.clips import Clip, Problem
from emofuse.corpus.media_files import MEDIA_SUFFIXES, is_media
from emofuse.corpus.media_files import media_column as media_column
from emofuse.errors import UserError
from emofuse.settings.corpus import CorpusSettings
from emofuse.settings.model import Task


class Folder:
    """Notes every path that a layout relies on, so that a later run can tell by `stat` alone that nothing changed.

    `feature_files` hold features that were computed elsewhere. `excluded` are the project's own files and folders,
    which may lie inside the corpus's.
    """

    def __init__(
        self,
        root: Path,
        settings: CorpusSettings,
        feature_files: Collection[str] = (),
        excluded: Collection[Path] = (),
        task: Task = "classification",
    ) -> None:
        if root.is_file():
            raise UserError(f"{root} is a file. Set `data` to the folder that holds the corpus.")
        if not root.is_dir():
            raise UserError(f"There is no folder {root}. Set `data` in params.yaml to the corpus's folder.")
        self.root = root
        self.settings = settings
        self.task = task
        self.feature_files = feature_files
        supplied = (root / os.path.expanduser(file) for file in feature_files)
        self.excluded = {os.path.realpath(path) for path in (*excluded, *supplied)}
        self.watched = {"."}
        self.set_aside: set[str] = set()  # files that a line of `unread` already accounts for
        self.labels_found: set[str] = set()  # all that corpus.labels may name; a layout can add absent classes
        self.problems: list[Problem] = []
        self.read: list[str] = []  # what was read as what
        self.unread: list[str] = []

    def watch(self, name: str) -> Path:
        """The path of a file that the layout reads."""
        self.watched.add(name)
        return self.root / name

    @cached_property
    def files(self) -> list[str]:
        """Every file's relative path, less hidden files and the litter that macOS leaves in archives."""
        found: list[str] = []
        visited = set(self.excluded) - {os.path.realpath(self.root)}
        for top, folders, names in os.walk(self.root, followlinks=True):
            if (real := os.path.realpath(top)) in visited:
                folders.clear()
                continue
            visited.add(real)
            folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
            place = Path(top).relative_to(self.root).as_posix()
            self.watched.add(place)
            kept = (name for name in names if name[0] != "." and os.path.join(real, name) not in self.excluded)
            found += [name if place == "." else f"{place}/{name}" for name in kept]
        return sorted(found)

    def media(self) -> list[tuple[str, str]]:
        """The path and stem of every media file, with lossless sound before lossy."""
        ranks = {suffix: rank for rank, suffix in enumerate(MEDIA_SUFFIXES)}
        parts = [(path, *posixpath.splitext(posixpath.basename(path))) for path in self.files]
        ranked = sorted((ranks[suffix.lower()], path, stem) for path, stem, suffix in parts if suffix.lower() in ranks)
        return [(path, stem) for _, path, stem in ranked]

    def keep_split(self, clips: list[Clip], split: str) -> list[Clip]:
        """The clips of one split, or all of them if it has no labelled clip."""
        if not any(clip.label and clip.split == split for clip in clips):
            return clips
        return self.without(clips, lambda clip: clip.split != split, f"clips outside the {split} split")

    def without(self, clips: list[Clip], is_left_out: Callable[[Clip], bool], what: str) -> list[Clip]:
        """The other clips. Those that are left out are counted as not read."""
        if left_out := list(filter(is_left_out, clips)):
            self.set_aside.update(path for clip in left_out for path in (clip.video, clip.audio))
            self.unread.append(f"{len(left_out):,} {what}")
        return list(filterfalse(is_left_out, clips))

    def account_for_files(self, clip_files: Iterable[str]) -> None:
        """Count the files that are neither a clip's nor read by the layout."""
        paths = [*clip_files, *(path for path in self.watched if not is_media(path))]
        used = {posixpath.normpath(path).removeprefix(f"{self.root.as_posix()}/") for path in paths}
        unused = [path for path in self.files if path not in used and path not in self.set_aside]
        media, others = [path for path in unused if is_media(path)], [path for path in unused if not is_media(path)]
        for kind, paths in (("media files that no clip uses", media), ("other files", others)):
            self.unread += [f"{kind} ({len(paths):,}): {some(paths)}"] if paths else []
        self.watched.update(others)  # a layout may have read one without saying so


def some(names: Iterable[str], shown: int = 3) -> str:
    """The first few names. Bytes of a file's name that are not UTF-8 are replaced."""
    listed = list(names)
    more = f" and {len(listed) - shown:,} more" if len(listed) > shown else ""
    return ", ".join(listed[:shown]).encode(errors="replace").decode() + more
