"""CREMA-D (Cao et al., 2014): 91 actors, 6 emotions, as actor_sentence_emotion_level in FLV, WAV and MP3.

The label is the emotion that was acted, not the raters' vote.
"""

import re

from emofuse.corpus.clips import Clip
from emofuse.corpus.filenames import merge
from emofuse.corpus.folder import Folder

EXPECTS = "files named like 1001_DFA_ANG_XX.wav"
EMOTIONS = {"ANG": "anger", "DIS": "disgust", "FEA": "fear", "HAP": "happy", "NEU": "neutral", "SAD": "sad"}
NAME = re.compile(rf"(\d{{4}})_[A-Z]{{3}}_({'|'.join(EMOTIONS)})_(?:LO|MD|HI|XX?)")  # one real file has a single X


def recognises(folder: Folder) -> bool:
    return any(NAME.fullmatch(stem) for _, stem in folder.media())


def read(folder: Folder) -> list[Clip]:
    folder.read.append("file names as CREMA-D's: the first field is the speaker, and the third the acted emotion")
    named = ((path, NAME.fullmatch(stem)) for path, stem in folder.media())
    return merge((path, Clip(name[0], EMOTIONS[name[2]], speaker=name[1])) for path, name in named if name)
