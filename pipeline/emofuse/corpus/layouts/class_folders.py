"""A folder per emotion, optionally under train, dev and test. Files that share a stem are one clip."""

import posixpath
import re

from emofuse.corpus.clips import SPLITS, Clip, canonical
from emofuse.corpus.folder import Folder
from emofuse.corpus.layouts.takes import merge
from emofuse.corpus.tables import read_text
from emofuse.errors import UserError

EXPECTS = "a folder of clips per emotion, optionally under train, dev and test"
NOT_AN_EMOTION = re.compile(
    r"actor.?\d+|(audio|video|text|clip|wav|transcript).*|.*_splits.*"
)  # other layouts' folders


def _take(path: str) -> Clip | None:
    *folders, _ = path.split("/")
    split = SPLITS.get(canonical(folders[0]), "") if folders else ""
    labels = folders[1:] if split else folders
    return Clip(posixpath.splitext(path)[0], labels[0], split=split) if labels else None


def _transcripts(folder: Folder) -> list[str]:
    return [path for path in folder.files if re.search(r"(?<!/readme)(?<!/license)\.txt$", path.lower())]


def recognises(folder: Folder) -> bool:
    paths = [path for path, _ in folder.media()] + _transcripts(folder)
    labels = {canonical(take.label) for take in map(_take, paths) if take}
    return len(labels) > 1 and not any(NOT_AN_EMOTION.fullmatch(label) for label in labels)


def read(folder: Folder) -> list[Clip]:
    takes = [(path, take) for path, _ in folder.media() if (take := _take(path))]
    clips = {clip.id: clip for clip in merge(takes)}
    for path in _transcripts(folder):
        if take := _take(path):
            clips.setdefault(take.id, take).text = read_text(folder.watch(path), folder.settings.encoding).strip()
    stray = next((clip for clip in clips.values() if not clip.split), None)
    if stray and any(clip.split for clip in clips.values()):
        raise UserError(f"{folder.root / stray.id.split('/')[0]} is beside the split folders. Move it under one.")
    return list(clips.values())
