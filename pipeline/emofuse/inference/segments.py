"""Cutting a long recording into turns."""

import html
import re
from pathlib import Path

import numpy as np
import pysubs2

from emofuse.errors import AbsentError, UnusableError, UserError
from emofuse.inference.utterances import Utterance
from emofuse.prepare import activity
from emofuse.prepare.media import describe
from emofuse.prepare.sound import Track

WINDOW = 5  # seconds of a turn where there is no sound to cut by
VOICE_TAG = re.compile(r"<v(?:\.[^ >]*)? ([^>]+)>")  # WebVTT's speaker, which pysubs2 would drop
SPEAKER = re.compile(
    r"\ue000(.*?)\ue000|-?\s*([A-Z][A-Z .'-]+):\s+"
)  # a voice tag as marked below, or a name in capitals


def length(file: Path) -> float:
    try:
        return describe(file, None, None, picture=False)["seconds"]
    except UnusableError as error:
        raise UserError(f"{file}: {error}.") from None


def from_subtitles(file: Path, subtitles: Path, encoding: str) -> list[Utterance]:
    try:
        content = subtitles.read_text(encoding).lstrip("\ufeff")
    except (UnicodeError, LookupError):
        raise UserError(f"{subtitles} is not {encoding.upper()} text. Save it as UTF-8, or give --encoding.") from None
    try:
        cues = pysubs2.SSAFile.from_string(VOICE_TAG.sub(lambda tag: f"\ue000{tag[1]}\ue000", content))
    except pysubs2.Pysubs2Error:
        raise UserError(f"{subtitles} is not SRT, WebVTT or ASS subtitles.") from None
    turns = []
    for cue in sorted(cue for cue in cues if cue.is_text and cue.end > cue.start):
        text = " ".join(html.unescape(cue.plaintext).split())
        named = SPEAKER.match(text)
        speaker = cue.name or ((named[1] or named[2] or "").title() if named else "")
        turns.append(
            Utterance(
                file,
                text[named.end() if named else 0 :].replace("\ue000", " "),
                cue.start / 1000,
                cue.end / 1000,
                speaker,
            )
        )
    if not turns:
        raise UserError(f"{subtitles} holds no cues.")
    return turns


def from_speech(file: Path, seconds: float, min_turn: float, min_pause: float, max_turn: float) -> list[Utterance]:
    """Stretches of speech. A recording with no sound track is cut into equal windows."""
    try:
        spans = activity.turns(activity.speech_probabilities(Track(file).stream()), min_turn, min_pause, max_turn)
    except AbsentError:
        spans = [(start, min(start + WINDOW, seconds)) for start in np.arange(0, seconds, WINDOW).tolist()]
    except UnusableError as error:
        raise UserError(f"{file}: {error}.") from None
    if not spans:
        raise UserError(f"No speech is found in {file}. Give --subtitles to say where to cut.")
    return [Utterance(file, start=start, end=end) for start, end in spans]
