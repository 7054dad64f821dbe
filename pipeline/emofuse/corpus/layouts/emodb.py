"""EmoDB (Burkhardt et al., 2005): ten German actors, seven emotions.

A name such as 03a01Fa is the speaker, the sentence, the initial of the emotion's German name, and the take.
"""

import re

from emofuse.corpus.clips import Clip
from emofuse.corpus.filenames import merge
from emofuse.corpus.folder import Folder

EXPECTS = "files named like 03a01Fa.wav"
EMOTIONS = {"W": "angry", "L": "bored", "E": "disgust", "A": "fearful", "F": "happy", "T": "sad", "N": "neutral"}
MEN = ("03", "10", "11", "12", "15")
NAME = re.compile(rf"(?P<speaker>\d\d)[ab]\d\d(?P<emotion>[{''.join(EMOTIONS)}])[a-z]?")


def recognises(folder: Folder) -> bool:
    return any(NAME.fullmatch(stem) for _, stem in folder.media())


def read(folder: Folder) -> list[Clip]:
    folder.read.append("file names as EmoDB's: the first two digits are the speaker, and the capital the emotion")
    folder.labels_found.update(EMOTIONS.values())
    return merge((path, _clip(name)) for path, stem in folder.media() if (name := NAME.fullmatch(stem)))


def _clip(name: re.Match[str]) -> Clip:
    gender = "male" if name["speaker"] in MEN else "female"
    return Clip(name[0], EMOTIONS[name["emotion"]], speaker=name["speaker"], extra={"gender": gender})
