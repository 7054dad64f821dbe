"""MELD (Poria et al., 2019): dialogues from Friends, as three CSVs and, optionally, a folder of clips for each."""

import posixpath

from emofuse.corpus.clips import Clip
from emofuse.corpus.folder import Folder
from emofuse.corpus.layouts import manifest
from emofuse.errors import UserError

EXPECTS = "train_sent_emo.csv, dev_sent_emo.csv and test_sent_emo.csv"
MEDIA = {"train": "train_splits", "dev": "dev_splits_complete", "test": "output_repeated_splits_test"}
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
    titles = TITLES | {str(column): title for column, title in folder.settings.columns.items()}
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
        for clip in manifest.clips_of(manifest.open_table(folder, folder.watch(path), titles), titles, folder.problems):
            stem = f"dia{clip.dialogue}_utt{clip.turn:g}"  # the numbers start again in each split
            clip.id, clip.split, clip.dialogue = f"{split}/{stem}", split, f"{split}/{clip.dialogue}"
            clip.video = f"{places.get(media, media)}/{stem}.mp4" if has_media else ""
            if clips.setdefault(clip.id, clip) is not clip:
                raise UserError(f"{folder.root / path} lists {stem} twice. Delete one of its rows.")
    return list(clips.values())
