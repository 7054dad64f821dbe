"""What the acted corpora share: a file's name gives its take, and one take may come in several files."""

import re
from collections.abc import Iterable

from emofuse.corpus.clips import Clip
from emofuse.corpus.folder import Folder
from emofuse.corpus.media_files import media_column

SEVEN_FIELDS = re.compile(r"\d\d(-\d\d){6}")


def seven_field_files(folder: Folder) -> list[tuple[str, list[str]]]:
    return [(path, stem.strip().split("-")) for path, stem in folder.media() if SEVEN_FIELDS.fullmatch(stem.strip())]


def merge(files: Iterable[tuple[str, Clip]]) -> list[Clip]:
    """One clip per id, with the first video file and the first audio file that were offered for it."""
    clips: dict[str, Clip] = {}
    for path, take in files:
        clip, column = clips.setdefault(take.id, take), media_column(path)
        if not getattr(clip, column):
            setattr(clip, column, path)
    return list(clips.values())
