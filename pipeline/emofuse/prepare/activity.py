"""Finding the stretches of a recording in which someone speaks, from its level alone."""

from collections.abc import Iterable

import numpy as np

from emofuse.prepare.waveforms import RATE

HOP = 0.02  # seconds
QUIETEST = -60  # dB; nothing below this is speech
ABOVE_FLOOR = 9  # dB over the recording's own noise floor
PAUSE, SHORTEST, MARGIN = 0.4, 0.2, 0.1  # seconds


def levels(blocks: Iterable[np.ndarray]) -> np.ndarray:
    """The level in dB of each hop, without holding the sound."""
    size = round(HOP * RATE)
    powers: list[float] = []
    rest = np.zeros(0, np.float32)
    for block in blocks:
        rest = np.concatenate([rest, block])
        whole = len(rest) // size * size
        powers += rest[:whole].reshape(-1, size).var(1).tolist()
        rest = rest[whole:]
    return np.asarray(10 * np.log10(np.array(powers) + 1e-12))


def speech_spans(decibels: np.ndarray, longest: float) -> list[tuple[float, float]]:
    """Spans in seconds, parted at pauses, and at their quietest point where they run past `longest`."""
    if not len(decibels):
        return []
    floor, peak = np.percentile(decibels, [5, 99.5])
    active = np.flatnonzero(decibels > max(QUIETEST, floor + ABOVE_FLOOR, peak - 35))
    runs = np.split(active, np.flatnonzero(np.diff(active) > PAUSE / HOP) + 1)
    margin, most = round(MARGIN / HOP), round(longest / HOP)
    spans = []
    for run in (run for run in runs if len(run) * HOP >= SHORTEST):
        first, last = max(int(run[0]) - margin, 0), min(int(run[-1]) + 1 + margin, len(decibels))
        while last - first > most:
            low, high = first + most // 3, min(first + most, last - most // 3)
            cut = low + int(decibels[low:high].argmin())
            spans.append((first, cut))
            first = cut
        spans.append((first, last))
    return [(round(first * HOP, 3), round(last * HOP, 3)) for first, last in spans]
