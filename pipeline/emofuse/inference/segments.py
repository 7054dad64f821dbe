"""Cutting a long recording into turns."""

from pathlib import Path

import numpy as np

from emofuse.errors import AbsentError, UnusableError, UserError
from emofuse.inference import subtitles
from emofuse.inference.utterances import Utterance
from emofuse.prepare import activity
from emofuse.prepare.media import describe
from emofuse.prepare.sound import Track

WINDOW = 5  # seconds of a turn where there is no sound to cut by


def length(file: Path) -> float:
    try:
        return describe(file, None, None, picture=False)["seconds"]
    except UnusableError as error:
        raise UserError(f"{file}: {error}.") from None


def from_subtitles(file: Path, path: Path, encoding: str) -> list[Utterance]:
    return [Utterance(file, cue.text, cue.start, cue.end, cue.speaker) for cue in subtitles.read(path, encoding)]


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
