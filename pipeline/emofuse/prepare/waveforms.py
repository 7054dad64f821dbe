"""A clip's sound as AVaTER prepares it: mono at 16 kHz, gated and standardised."""

import io
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile

from emofuse.errors import AbsentError, UnusableError
from emofuse.limits import LONG_CLIP_SECONDS
from emofuse.prepare import activity
from emofuse.prepare.gating import gate
from emofuse.prepare.media import describe
from emofuse.prepare.prepared import Prepared
from emofuse.prepare.sound import RATE as RATE
from emofuse.prepare.sound import Track, levels
from emofuse.settings.preparation import WaveformSettings

SILENCE = 3e-5  # standard deviation; one step of 16-bit sound, so dither counts as silence
EXCERPTS = 12  # that stand for a clip which is past the limit
LONG_QUIET, KEPT_QUIET = 2, 0.5  # seconds: so much quiet at an end of a clip is cut down to so much
ABOVE_FLOOR, BELOW_PEAK = 10, 20  # dB; quiet is both near the clip's noise floor and well under its loudest sound
HOP = RATE // 50


@dataclass(frozen=True)
class Waveform:
    """`samples` is the real sound, with zero mean and unit variance; `size` is the most that a clip can have."""

    samples: np.ndarray
    size: int


def read_clip(track: Track, seconds: float, start: float | None, end: float | None) -> tuple[np.ndarray, float]:
    """At most `seconds` of a clip's sound, at its own level, and the clip's whole length in seconds.

    Of a longer clip, that is the beginning. When `seconds` is the limit, it is excerpts from end to end instead.
    """
    first, most = start or 0, round(seconds * RATE)
    sound = track.read(first, min(first + seconds + HOP / RATE, end or math.inf))
    length = len(sound) / RATE
    if len(sound) > most:
        length = max(describe(track.path, start, end, picture=False)["seconds"], length)
        if seconds == LONG_CLIP_SECONDS:
            each = seconds / EXCERPTS
            starts = np.linspace(first, first + length - each, EXCERPTS).tolist()
            sound = np.concatenate([track.read(time, time + each) for time in starts])
    sound = sound[:most]
    if not len(sound):
        raise UnusableError("no sound between start and end" if start else "no sound")
    if not np.isfinite(sound).all():
        raise UnusableError("the sound holds values that are not numbers")
    if sound.std() < SILENCE:
        heard = f" in the {seconds:g} s that are heard, of {length:.1f} s" if length > seconds else ""
        raise AbsentError(f"silence{heard}")
    return sound, length


def read_sound(path: Path, seconds: float, start: float | None, end: float | None) -> np.ndarray:
    return read_clip(Track(path), seconds, start, end)[0]


def prepare(path: Path, settings: WaveformSettings, start: float | None, end: float | None) -> Prepared:
    track, whole = Track(path), settings.seconds == LONG_CLIP_SECONDS
    sound, seconds = read_clip(track, settings.seconds, start, end)
    sound = _standardise(_trim_quiet(sound) if whole else sound)
    unheard, voice = round(max(seconds - settings.seconds, 0), 3), activity.has_voice(sound)
    if settings.gating:
        sound = _standardise(gate(sound, settings.gating))

    problems = []
    if unheard and whole:
        problems.append(f"{seconds:.0f} s long; {EXCERPTS} excerpts, {LONG_CLIP_SECONDS} s in all, stand for it")
    elif unheard:
        problems.append(f"{seconds:.1f} s long; only the first {settings.seconds:g} s are heard (waveforms.seconds)")
    if track.total > 1:
        problems.append(f"{track.total} sound tracks; track {track.number} is used, as a player would")
    if track.damaged:
        problems.append(f"damaged sound packets are left out: {track.damaged}")
    if not voice:
        problems.append("no voice is found in the sound, which is used all the same")
    pcm = np.round(sound * (32767 / np.abs(sound).max())).astype(np.int16)
    notes = {"length": len(pcm), "size": round(settings.seconds * RATE), "problems": problems}
    counts = {"no_voice": int(not voice), "seconds_unheard": unheard}
    soundfile.write(flac := io.BytesIO(), pcm, RATE, format="FLAC", compression_level=0)  # half the size, without loss
    return Prepared(
        {"flac": np.frombuffer(flac.getvalue(), np.uint8)}, notes | counts | {"facts": {"seconds": round(seconds, 3)}}
    )


def unpack(prepared: Prepared) -> Waveform:
    pcm, _ = soundfile.read(io.BytesIO(prepared.arrays["flac"].tobytes()), dtype="int16")
    return Waveform(_standardise(pcm.astype(np.float32)), prepared.notes["size"])


def _trim_quiet(sound: np.ndarray) -> np.ndarray:
    """Drop a long wait before or after the sound, which would outweigh it in every mean over time."""
    decibels = levels(sound, HOP)
    recorded = np.flatnonzero(decibels > 20 * math.log10(SILENCE))  # digital silence is no noise floor
    if not len(recorded):
        return sound
    floor, peak = np.percentile(decibels[recorded], [5, 99])
    loud = recorded[decibels[recorded] > min(floor + ABOVE_FLOOR, peak - BELOW_PEAK)]
    kept, long = round(KEPT_QUIET * RATE / HOP), LONG_QUIET * RATE / HOP
    first = max(loud[0] - kept, recorded[0]) * HOP if loud[0] > long else 0
    last = (min(loud[-1] + kept, recorded[-1]) + 1) * HOP if len(decibels) - loud[-1] > long else len(sound)
    return sound[first:last]


def _standardise(sound: np.ndarray) -> np.ndarray:
    return np.asarray((sound - sound.mean()) / sound.std(), np.float32)
