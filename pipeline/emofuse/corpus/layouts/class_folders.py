"""A folder per emotion, with folders for splits or speakers above or below it. Files that share a stem are one clip."""

import posixpath
import re

from emofuse.corpus import folder_names
from emofuse.corpus.clips import Clip, Problem, canonical
from emofuse.corpus.folder import Folder, some
from emofuse.corpus.media_files import is_media, media_column, read_header
from emofuse.corpus.tables import read_text
from emofuse.errors import UserError

EXPECTS = (
    "a folder of clips per emotion, and not per speaker or kind of file (a manifest can give those; if they are "
    "classes after all, name one in corpus.labels)"
)
TRANSCRIPT = re.compile(r"(?<!/readme)(?<!/license)\.txt$", re.IGNORECASE)
NEVER_MEDIA = (".txt", ".csv", ".tsv", ".xlsx", ".json", ".md", ".pdf", ".jpg", ".jpeg", ".png", ".npy", ".db", ".ini")
MAY_LACK_A_PICTURE = (".3gp", ".3g2", ".webm")  # as phones and browsers record speech


def _columns(folder: Folder) -> dict[str, str]:
    """The column that each usable file in a subfolder fills, with the best files first."""
    found = {path: media_column(path) for path, _ in folder.media() if "/" in path}
    for path in (path for path in folder.files if "/" in path):
        if TRANSCRIPT.search(path):
            found[path] = "text"
        elif path.lower().endswith(MAY_LACK_A_PICTURE) or not (is_media(path) or path.lower().endswith(NEVER_MEDIA)):
            header = read_header(folder.root / path)
            found |= {path: header.column} if header else {}
    return found


def _meanings(folder: Folder, paths: list[str]) -> dict[str, folder_names.Meaning]:
    return folder_names.interpret(paths, {canonical(label) for label in folder.settings.labels})


def _labels(folder: Folder) -> set[str]:
    return {meaning.label for meaning in _meanings(folder, list(_columns(folder))).values()}


def accepts(folder: Folder) -> bool:
    return len(_labels(folder)) > 1


def recognises(folder: Folder) -> bool:
    """Folders of other names may be classes too, but only the user can say so."""
    return sum(map(folder_names.has_emotion, _labels(folder))) > 1


def read(folder: Folder) -> list[Clip]:
    columns = _columns(folder)
    meanings = _meanings(folder, list(columns))
    clips: dict[str, Clip] = {}
    for path, column in columns.items():
        if meaning := meanings.get(posixpath.dirname(path)):
            id = f"{meaning.place}/{posixpath.splitext(posixpath.basename(path))[0]}"
            clip = clips.setdefault(id, Clip(id, meaning.label, speaker=meaning.speaker, split=meaning.split))
            if column == "text":
                clip.text = read_text(folder.watch(path), folder.settings.encoding).strip()
            elif not getattr(clip, column):
                setattr(clip, column, path)
        else:
            folder.problems.append(Problem("", "corpus", f"{path}: in no folder of a class; skipped"))
    stray = next((clip for clip in clips.values() if not clip.split), None)
    if stray and any(clip.split for clip in clips.values()):
        raise UserError(f"{folder.root / posixpath.dirname(stray.id)} is beside the split folders. Move it under one.")
    for field, plural in (("label", "classes"), ("speaker", "speakers"), ("split", "splits")):
        if names := sorted({canonical(getattr(clip, field)) for clip in clips.values()} - {""}):
            folder.read.append(f"folders as {plural}: {some(names, 12)}")
    if ignored := sorted({name for meaning in meanings.values() for name in meaning.ignored}):
        folder.unread.append(f"the names of the folders {some(ignored)}")
    return list(clips.values())
