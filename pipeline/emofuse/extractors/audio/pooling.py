"""Shortening a long sequence of audio frames to about a row a second."""

import numpy as np

from emofuse.prepare.waveforms import RATE, Waveform

SPEECH_LEVEL = 0.1  # the RMS of ordinary recordings, which models of raw sound expect in place of unit variance


def per_second(frames: np.ndarray, clip: Waveform) -> list[np.ndarray]:
    """Split (frames, width) into equal stretches of about a second."""
    return np.array_split(frames, min(max(round(len(clip.samples) / RATE), 1), len(frames)))


def mean_and_spread(frames: np.ndarray, clip: Waveform) -> np.ndarray:
    return np.stack([np.concatenate([part.mean(0), part.std(0)]) for part in per_second(frames, clip)])


def at_speech_level(clip: Waveform, least: int = 0) -> np.ndarray:
    """The real sound within (-1, 1), padded with silence to `least` samples."""
    level = min(SPEECH_LEVEL, 0.99 / max(np.abs(clip.samples).max(), 1))
    return np.pad(clip.samples * np.float32(level), (0, max(least - len(clip.samples), 0)))
