"""IEMOCAP (Busso et al., 2008): dialogues of ten actors, in five sessions of two.

Each dialogue has a file of ratings and a transcript, and each utterance a WAV. The videos show both actors at once,
so they are not read.
"""

import re
from pathlib import PurePosixPath

from emofuse.corpus.clips import Clip, canonical
from emofuse.corpus.folder import Folder
from emofuse.corpus.tables import read_text
from emofuse.corpus.targets import SEPARATOR
from emofuse.errors import UserError

EXPECTS = "files such as Session1/dialog/EmoEvaluation/Ses01F_impro01.txt"
EMOTIONS = {
    **{"ang": "angry", "hap": "happy", "exc": "excited", "sad": "sad", "neu": "neutral", "fru": "frustrated"},
    **{"fea": "fearful", "sur": "surprised", "dis": "disgust", "oth": "other", "xxx": ""},  # xxx: no majority
}
DIMENSIONS = ("valence", "arousal", "dominance")
RATED = re.compile(
    r"\[(?P<start>\d+\.\d+) *- *(?P<end>\d+\.\d+)\]\s+(?P<id>(?P<dialogue>Ses0(?P<session>\d)\w+)_(?P<sex>[FM])\d+)"
    rf"\s+(?P<emotion>{'|'.join(EMOTIONS)})\s+\[(?P<valence>[^,]+),(?P<arousal>[^,]+),(?P<dominance>[^,]+)\]"
)
VOTES = re.compile(r"^C-E\d+:\s*([^(\n]*)", re.MULTILINE)  # by the evaluators; C-F and C-M are the actors' own
SAID = re.compile(r"^(Ses\w+) *\[[^\]\n]*\]:(.*)", re.MULTILINE)


def _dialogue_files(folder: Folder, kind: str) -> dict[str, str]:
    paths = (PurePosixPath(path) for path in folder.files if path.endswith(".txt"))
    return {path.stem: str(path) for path in paths if path.parent.name == kind and path.name.startswith("Ses")}


def recognises(folder: Folder) -> bool:
    return bool(_dialogue_files(folder, "EmoEvaluation"))


def read(folder: Folder) -> list[Clip]:
    def text(path: str) -> str:
        return read_text(folder.watch(path), folder.settings.encoding)

    said = dict(
        pair for path in _dialogue_files(folder, "transcriptions").values() for pair in SAID.findall(text(path))
    )
    sounds = {stem: path for path, stem in reversed(folder.media())}
    ratings, clips = _dialogue_files(folder, "EmoEvaluation").values(), []
    for path in ratings:
        for block in re.split(r"(?m)^(?=\[)", text(path))[1:]:
            if not (rated := RATED.match(block)):
                raise UserError(f"{folder.root / path}: '{block.splitlines()[0]}' is not a line of IEMOCAP's ratings.")
            clips.append(_clip(rated, _label(rated, block, folder), said.get(rated["id"], "").strip()))
    if any(clip.id in sounds for clip in clips):
        for clip in clips:
            clip.audio = sounds.get(clip.id, f"Session{clip.fold}/sentences/wav/{clip.dialogue}/{clip.id}.wav")
    folder.read.append(
        f"the ratings and transcripts of {len(ratings):,} of IEMOCAP's dialogues, with sessions as folds"
    )
    folder.labels_found.update(EMOTIONS.values())
    return clips


def _label(rated: re.Match[str], block: str, folder: Folder) -> str:
    if folder.task == "classification":
        return EMOTIONS[rated["emotion"]]
    if folder.task == "multilabel":
        votes = (vote.strip().lower() for line in VOTES.findall(block) for vote in line.split(";"))
        return SEPARATOR.join(EMOTIONS.get(vote[:3], vote) for vote in votes if vote)
    names = [canonical(title) for column, title in folder.settings.titles().items() if title and "label" in column]
    if not set(names) <= set(DIMENSIONS):
        raise UserError(f"params.yaml: for IEMOCAP, corpus.columns.label chooses among {', '.join(DIMENSIONS)}.")
    return SEPARATOR.join(f"{name}={rated[name]}" for name in names or DIMENSIONS)


def _clip(rated: re.Match[str], label: str, text: str) -> Clip:
    """The F or M in a dialogue's name is who wore the motion markers; the one at the end of the id is who speaks."""
    return Clip(
        rated["id"],
        label,
        text=text,
        speaker=f"{rated['session']}{rated['sex']}",
        dialogue=rated["dialogue"],
        turn=float(rated["start"]),
        fold=rated["session"],
        seconds=round(float(rated["end"]) - float(rated["start"]), 4),
        extra={
            "gender": "female" if rated["sex"] == "F" else "male",
            "acting": "scripted" if "script" in rated["dialogue"] else "improvised",
        },
    )
