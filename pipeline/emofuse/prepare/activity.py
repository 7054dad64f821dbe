"""Finding speech with Silero VAD. Its ONNX file is run directly, since importing its package would load torch."""

from collections.abc import Iterable, Iterator
from functools import cache
from importlib import metadata
from typing import Any

import numpy as np

from emofuse.hardware import onnx_session
from emofuse.prepare.sound import RATE, levels

MODEL = "silero_vad/data/silero_vad_16k_sequence.onnx"
HOP, CONTEXT = 512, 64  # samples; the model reads each hop after the end of the one before
STEP = HOP / RATE  # seconds
ONSET, OFFSET = 0.5, 0.35  # the makers' probabilities at which speech starts and stops
BLOCK = 256 * HOP  # samples that the model reads in one call, at one gain
PEAK, MOST_GAIN = 0.5, 100  # quiet recordings are turned up, which the model needs
GLANCE = 16 * HOP  # samples around a clip's loudest moment, which nearly always settle that it holds a voice
SHORTEST, MARGIN = 0.15, 0.1  # seconds: less speech than this is a click; a turn keeps this much on each side


@cache
def _session() -> Any:
    return onnx_session(str(metadata.distribution("silero-vad").locate_file(MODEL)))


@cache
def _hiss() -> np.ndarray:
    """After digital silence the model misses first words. A faint noise floor, at -70 dB, prevents that."""
    return np.random.default_rng(0).normal(0, 3e-4, CONTEXT + BLOCK).astype(np.float32)


def speech_probabilities(blocks: Iterable[np.ndarray]) -> np.ndarray:
    """One for each hop, without holding the sound."""
    hidden = cell = np.zeros((1, 1, 128), np.float32)
    before = np.zeros(CONTEXT, np.float32)
    probabilities = [np.zeros(0, np.float32)]
    for block in _whole_hops(blocks):
        sound = np.concatenate([before, block]) * (PEAK / max(float(np.abs(block).max()), PEAK / MOST_GAIN))
        sound += _hiss()[: len(sound)]
        hops = np.lib.stride_tricks.sliding_window_view(sound, CONTEXT + HOP)[::HOP].astype(np.float32)
        found, hidden, cell = _session().run(["speech_probs", "hn", "cn"], {"input": hops, "h": hidden, "c": cell})
        probabilities.append(found.ravel())
        before = block[-CONTEXT:]
    return np.concatenate(probabilities)


def _whole_hops(blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    rest = np.zeros(0, np.float32)
    for block in blocks:
        rest = np.concatenate([rest, block])
        while len(rest) >= BLOCK:
            yield rest[:BLOCK]
            rest = rest[BLOCK:]
    if len(rest):
        yield np.pad(rest, (0, -len(rest) % HOP))


def has_voice(sound: np.ndarray) -> bool:
    first = max(int(levels(sound, HOP).argmax()) * HOP - GLANCE // 3, 0) if len(sound) > GLANCE else 0
    return any(is_speech(speech_probabilities([part])) for part in (sound[first : first + GLANCE], sound))


def is_speech(probabilities: np.ndarray) -> bool:
    """The model takes any sudden sound for speech, but only for a hop or two."""
    return bool((probabilities >= ONSET).sum() * STEP >= SHORTEST)


def turns(probabilities: np.ndarray, min_turn: float, min_pause: float, max_turn: float) -> list[tuple[float, float]]:
    """Spans of speech in seconds.

    A pause under `min_pause` ends no turn. A turn under `min_turn` joins its nearer neighbour if that is
    within `min_turn` of it, and otherwise stands alone. A turn over `max_turn` is cut where speech is least likely.
    """
    likely = np.flatnonzero(probabilities >= OFFSET)
    runs = np.split(likely, np.flatnonzero(np.diff(likely) > 1 + min_pause / STEP) + 1)
    spans = [(int(run[0]), int(run[-1]) + 1) for run in runs if is_speech(probabilities[run])]
    spans = _join_short(spans, min_turn / STEP)
    margin = min(round(MARGIN / STEP), int(min_pause / STEP / 2))
    padded = [(max(first - margin, 0), min(last + margin, len(probabilities))) for first, last in spans]
    pieces = [piece for span in padded for piece in cut(probabilities, *span, max(int(max_turn / STEP), 3))]
    return [(round(first * STEP, 3), round(last * STEP, 3)) for first, last in pieces]


def _join_short(spans: list[tuple[int, int]], least: float) -> list[tuple[int, int]]:
    spans, place = list(spans), 0
    while place < len(spans):
        lefts = [left for left in (place - 1, place) if 0 <= left < len(spans) - 1]
        pause, left = min(((spans[left + 1][0] - spans[left][1], left) for left in lefts), default=(least, 0))
        if spans[place][1] - spans[place][0] < least and pause < least:
            spans[left : left + 2] = [(spans[left][0], spans[left + 1][1])]
            place = left
        else:
            place += 1
    return spans


def cut(probabilities: np.ndarray, first: int, last: int, most: int) -> Iterator[tuple[int, int]]:
    """Part a run of hops into pieces of at most `most`, and at least a third of it, where speech is least likely."""
    while last - first > most:
        low, high = first + most // 3, min(first + most, last - most // 3)
        place = low + int(probabilities[low:high].argmin())
        yield first, place
        first = place
    yield first, last
