"""CMU-MOSI, CMU-MOSEI and CH-SIMS as the MMSA toolkit (Mao et al., 2022) gives them.

label.csv has a row for each clip, and the optional Raw folder a file for each, as VIDEO/CLIP.mp4.
"""

import posixpath
from dataclasses import replace

from emofuse.corpus.clips import SPLITS, Clip
from emofuse.corpus.folder import Folder
from emofuse.corpus.layouts import manifest
from emofuse.corpus.media_files import media_column
from emofuse.corpus.tables import Table, read_table

EXPECTS = "a label.csv with the columns video_id, clip_id, text, label, annotation and mode"
HEADER = ("video_id", "clip_id", "text", "label", "label_t", "label_a", "label_v", "annotation", "mode")
TITLES = {"dialogue": "video_id", "turn": "clip_id", "text": "text", "split": "mode"}


def _find(folder: Folder) -> str:
    return min((path for path in folder.files if posixpath.basename(path) == "label.csv"), key=len, default="")


def recognises(folder: Folder) -> bool:
    return bool(_find(folder))


def read(folder: Folder) -> list[Clip]:
    label = "label" if folder.task == "regression" else "annotation"
    titles = dict.fromkeys(HEADER[3:-1]) | TITLES | {"label": label} | folder.settings.titles()
    table = _table(folder)
    clips = manifest.clips_of(table, titles, folder.problems)
    manifest.account(folder, table, titles)
    files: dict[tuple[str, float], str] = {}
    for path, stem in folder.media():
        if stem.isdecimal():  # a spreadsheet drops the zeros of CH-SIMS's 0001
            files.setdefault((posixpath.basename(posixpath.dirname(path)), int(stem)), path)
    # A video of MOSI or MOSEI has one speaker and one split. One of CH-SIMS is a film, with many of each.
    by_speaker = len({(clip.dialogue, clip.split) for clip in clips}) == len({clip.dialogue for clip in clips})
    for clip in clips:
        clip.id = f"{clip.dialogue}_{clip.turn:g}"
        clip.speaker = clip.speaker or (clip.dialogue if by_speaker else "")
        if files:
            path = files.get((clip.dialogue, clip.turn), f"Raw/{clip.dialogue}/{clip.turn:g}.mp4")
            setattr(clip, media_column(path), path)
    return clips


def _table(folder: Folder) -> Table:
    table = read_table(folder.watch(_find(folder)), folder.settings.encoding, set(HEADER[:2]))
    if len(table.header) == len(HEADER) and table.header[-1] in SPLITS:  # CH-SIMS's may have no header
        return replace(table, header=list(HEADER), rows=[(table.header_row, table.header), *table.rows])
    return table
