"""From a clip to what Whisper's encoder hears, and from the encoder's frames to the clip's rows."""

import math

import numpy as np

from emofuse.extractors.audio.pooling import at_speech_level, per_second
from emofuse.extractors.audio.windows import equal_windows
from emofuse.prepare.waveforms import Waveform

FRAME = 320  # samples per encoder position
STEP = 5 * FRAME  # lengths are rounded up to this, so that clips of about one length share a batch


def windows(clip: Waveform, positions: int) -> list[Waveform]:
    return equal_windows(clip, positions * FRAME // STEP * STEP)


def padded_length(clip: Waveform) -> int:
    return math.ceil(len(clip.samples) / STEP) * STEP


def padded(clip: Waveform) -> np.ndarray:
    return at_speech_level(clip, padded_length(clip))


def default_layers(depth: int) -> tuple[int, ...]:
    """Four, spread evenly up to two thirds of the depth."""
    return tuple(sorted({max(round(depth * sixths / 6), 1) for sixths in (1, 2, 3, 4)}))


def pooled(frames: np.ndarray, clip: Waveform, with_spread: int) -> np.ndarray:
    """A row a second, without the padding: each column's mean, and then the spread of the last `with_spread`."""
    parts = per_second(frames[: math.ceil(len(clip.samples) / FRAME)], clip)
    return np.stack([np.concatenate([part.mean(0), part[:, -with_spread:].std(0)]) for part in parts])
