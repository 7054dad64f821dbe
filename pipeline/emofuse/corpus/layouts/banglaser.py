"""BanglaSER (Das et al., 2022): Bangla speech in five emotions.

A name has seven fields, like RAVDESS's, but other codes: the third is the emotion and the seventh the speaker.
"""

from emofuse.corpus.clips import Clip
from emofuse.corpus.filenames import merge, seven_field_files
from emofuse.corpus.folder import Folder

EXPECTS = "files named like 03-01-04-02-03-01-27.wav, with emotions 01 to 05 in the third field"
EMOTIONS = {"01": "happy", "02": "sad", "03": "angry", "04": "surprise", "05": "neutral"}


def recognises(folder: Folder) -> bool:
    files = seven_field_files(folder)
    return bool(files) and all(fields[2] in EMOTIONS for _, fields in files)


def read(folder: Folder) -> list[Clip]:
    folder.read.append("file names as BanglaSER's: the third field is the emotion, and the seventh the speaker")
    files = seven_field_files(folder)
    return merge((path, Clip("-".join(fields), EMOTIONS[fields[2]], speaker=fields[6])) for path, fields in files)
