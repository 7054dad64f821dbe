"""Cutting a long clip into windows, so that a model's cost grows with the real length and no faster."""

import math

import numpy as np

from emofuse.prepare.waveforms import RATE, Waveform

LONGEST = 30 * RATE  # samples that a model reads at once; Whisper's own limit


def equal_windows(clip: Waveform, longest: int = LONGEST) -> list[Waveform]:
    """As few as will do, all of one length, so that none is a scrap without context."""
    return [Waveform(part, longest) for part in np.array_split(clip.samples, math.ceil(len(clip.samples) / longest))]
