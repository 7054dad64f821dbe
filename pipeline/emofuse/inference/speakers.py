"""Which clips of a prediction each clip is adapted from."""

import numpy as np

from emofuse.corpus.clips import UNKNOWN, canonical
from emofuse.inference.utterances import Utterance
from emofuse.models.data import Speaker


def name_of(utterance: Utterance) -> str:
    name = canonical(utterance.speaker)
    return "" if name in UNKNOWN else name


def group(names: list[str], count: int, usable: np.ndarray) -> list[Speaker]:
    """The first `count` names are those of the clips to label, and the rest those of the references.

    Clips with one name adapt each other. A reference serves the clips with its name or, if it has none, all of them.
    Where all references have one name, they also serve the clips that have none.
    """
    positions, named = np.flatnonzero(usable), np.array(names)[usable]
    given, only = positions < count, set(names[count:]) if len(set(names[count:])) == 1 else set()
    speakers = []
    for name in dict.fromkeys(named[given].tolist()):
        serving = np.isin(named, ["", name, *(() if name else only)])
        speakers.append(Speaker(positions[given & (named == name)], None if name else 0, positions[~given & serving]))
    return speakers


def sizes(speakers: list[Speaker], count: int) -> np.ndarray:
    """The number of other clips that each clip is adapted from."""
    others = np.zeros(count, int)
    for speaker in speakers:
        others[speaker.clips] = len(speaker.references) + (len(speaker.clips) - 1 if speaker.others is None else 0)
    return others
