"""RAVDESS (Livingstone and Russo, 2018): 24 actors, 8 emotions.

A name is modality-channel-emotion-intensity-statement-repetition-actor. A take comes as video with
sound (01), video alone (02) and sound alone (03). Song (channel 02) is another task, and is left out.
"""

from emofuse.corpus.clips import Clip
from emofuse.corpus.filenames import merge, seven_field_files
from emofuse.corpus.folder import Folder

EXPECTS = "files named like 03-01-06-01-02-01-12.wav, with statements and repetitions up to 02 and actors up to 24"
EMOTIONS = ("neutral", "calm", "happy", "sad", "angry", "fearful", "disgust", "surprised")


def recognises(folder: Folder) -> bool:
    names = [[int(field) for field in fields] for _, fields in seven_field_files(folder)]
    return bool(names) and all(
        1 <= emotion <= 8 and statement <= 2 and repetition <= 2 and actor <= 24 and (emotion, intensity) != (1, 2)
        for _, _, emotion, intensity, statement, repetition, actor in names
    )


def read(folder: Folder) -> list[Clip]:
    files = seven_field_files(folder)
    if songs := {path for path, fields in files if fields[1] != "01"}:
        folder.set_aside |= songs
        folder.unread.append(f"{len(songs):,} files of song")
    folder.read.append("file names as RAVDESS's: the third field is the emotion, and the seventh the speaker")
    speech = sorted((file for file in files if file[0] not in songs), key=lambda file: file[1][0])
    return merge((path, _clip(fields)) for path, fields in speech)


def _clip(fields: list[str]) -> Clip:
    gender, intensity = "male" if int(fields[6]) % 2 else "female", "normal" if fields[3] == "01" else "strong"
    extra = {"gender": gender, "intensity": intensity}
    return Clip("-".join(fields[1:]), EMOTIONS[int(fields[2]) - 1], speaker=fields[6], extra=extra)
