"""MELD (Poria et al., 2019): dialogues from Friends, as three CSVs and, optionally, a folder of clips for each."""

import math
import posixpath
from contextlib import suppress

from emofuse.corpus.clips import Clip, Problem
from emofuse.corpus.folder import Folder
from emofuse.corpus.layouts import manifest
from emofuse.corpus.media_files import read_header
from emofuse.corpus.tables import Table
from emofuse.corpus.times import parse_time
from emofuse.errors import UserError

EXPECTS = "train_sent_emo.csv, dev_sent_emo.csv and test_sent_emo.csv"
MEDIA = {"train": "train_splits", "dev": "dev_splits_complete", "test": "output_repeated_splits_test"}
TIMES = ("starttime", "endtime")
TWIN = "final_videos_test"  # begins the name of a second file that some test clips have
CLEARLY = 0.1  # seconds
TITLES: manifest.Titles = {
    "label": "Emotion",
    "text": "Utterance",
    "speaker": "Speaker",
    "dialogue": "Dialogue_ID",
    "turn": "Utterance_ID",
}


def recognises(folder: Folder) -> bool:
    return any(path.endswith("_sent_emo.csv") for path in folder.files)


def read(folder: Folder) -> list[Clip]:
    titles = TITLES | folder.settings.titles() | {title: title for title in TIMES}
    places = {posixpath.basename(place): place for place in sorted({posixpath.dirname(f) for f in folder.files})}
    has_media = any(name in places for name in MEDIA.values())
    clips: dict[str, Clip] = {}
    for split, media in MEDIA.items():
        name = f"{split}_sent_emo.csv"
        path = min((path for path in folder.files if posixpath.basename(path) == name), key=len, default=None)
        if path is None:
            raise UserError(
                f"{folder.root} has no {name}. MELD.Raw keeps the train CSV inside train.tar.gz: unpack it."
            )
        table = manifest.open_table(folder, folder.watch(path), titles)
        manifest.account(folder, table, titles)
        lengths = _stated_lengths(table, titles)
        for clip in manifest.clips_of(table, titles, folder.problems):
            clip.seconds = lengths.get((clip.dialogue, f"{clip.turn:g}"))
            stem = f"dia{clip.dialogue}_utt{clip.turn:g}"  # the numbers start again in each split
            clip.id, clip.split, clip.dialogue = f"{split}/{stem}", split, f"{split}/{clip.dialogue}"
            clip.video = f"{places.get(media, media)}/{stem}.mp4" if has_media else ""
            if clips.setdefault(clip.id, clip) is not clip:
                raise UserError(f"{folder.root / path} lists {stem} twice. Delete one of its rows.")
    if folder.settings.twins == "matching":
        files = set(folder.files)
        for clip in clips.values():
            if clip.video and (twin := f"/{TWIN}".join(posixpath.split(clip.video))) in files:
                _choose_file(folder, clip, twin)
    return list(clips.values())


def _stated_lengths(table: Table, titles: manifest.Titles) -> dict[tuple[str, str], float]:
    """In seconds, by dialogue and turn. The times are the episode's, and some are garbled."""
    places = [table.column(title) if title else None for title in (titles["dialogue"], titles["turn"], *TIMES)]
    if None in places:
        return {}
    lengths = {}
    for dialogue, turn, start, end in zip(*(table.cells(place or 0) for place in places), strict=True):
        with suppress(ValueError):
            lengths[dialogue, turn] = round(parse_time(end) - parse_time(start), 3)
    return lengths


def _choose_file(folder: Folder, clip: Clip, twin: str) -> None:
    """Take a test clip's twin if its length is clearly nearer to the row's than the plain file's is."""

    def error(path: str) -> float:
        header = read_header(folder.watch(path))
        return abs(header.seconds - (clip.seconds or header.seconds)) if header and header.seconds else math.inf

    if error(twin) + CLEARLY < error(clip.video):
        problem = f"{twin}: used, as its length matches the row's; `corpus.twins: plain` takes the plain file"
        folder.problems.append(Problem(clip.id, "corpus", problem))
        clip.video = twin
