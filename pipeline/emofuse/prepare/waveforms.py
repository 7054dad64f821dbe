"""A clip's sound as AVaTER prepares it: mono at 16 kHz, a fixed length, gated and standardised."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np

from emofuse import limits
from emofuse.errors import AbsentError, UnusableError
from emofuse.prepare.media import check_complete, describe, open_media, origin, packet_end, seek, sound_stream
from emofuse.prepare.prepared import Prepared
from emofuse.settings.preparation import WaveformSettings

RATE = 16_000
SILENCE = 3e-5  # standard deviation; one step of 16-bit sound, so dither counts as silence
PREROLL = 0.5  # seconds decoded before `start`, for codecs whose frames overlap


@dataclass(frozen=True)
class Waveform:
    """`samples` is the real sound, with zero mean and unit variance; `padded` has the fixed length."""

    samples: np.ndarray
    size: int

    @property
    def padded(self) -> np.ndarray:
        return np.pad(self.samples, (0, self.size - len(self.samples)))


def stream_sound(path: Path, start: float = 0, end: float = math.inf) -> Iterator[np.ndarray]:
    """Yield blocks of mono float32 at 16 kHz, seeking to `start` and decoding nothing past `end`."""
    with open_media(path) as media:
        stream = sound_stream(media)
        stream.codec_context.thread_count = 1
        seek(media, stream, origin(media) + start - PREROLL)
        resampler = av.AudioResampler("flt", "mono", RATE)
        first, position, reached = round(start * RATE), None, 0.0
        last = math.inf if math.isinf(end) else round(end * RATE)
        for packet in media.demux():
            reached = max(reached, packet_end(packet))
            if packet.stream.index != stream.index:
                continue
            frames: list[av.AudioFrame | None] = [f for f in packet.decode() if isinstance(f, av.AudioFrame)]
            for frame in frames if packet.size else [*frames, None]:
                if position is None:
                    time = frame.time if start and frame else None
                    position = 0 if time is None else round((time - origin(media)) * RATE)
                try:
                    blocks = resampler.resample(frame)
                except ValueError:  # the rate or the channels changed midway, as in broadcast recordings
                    resampler = av.AudioResampler("flt", "mono", RATE)
                    blocks = resampler.resample(frame)
                for block in blocks:
                    yield block.to_ndarray()[0, max(first - position, 0) : int(min(last - position, block.samples))]
                    position += block.samples
                    if position >= last:
                        return
        check_complete(media, reached, end)


def read_sound(path: Path, seconds: float, start: float | None, end: float | None) -> np.ndarray:
    """At most `seconds` of a clip's sound, at its own level."""
    start = start or 0
    blocks = list(stream_sound(path, start, min(start + seconds, end or math.inf)))
    sound = np.concatenate([np.zeros(0, np.float32), *blocks])[: round(seconds * RATE)]
    if not len(sound):
        raise UnusableError("no sound between start and end" if start else "no sound")
    if not np.isfinite(sound).all():
        raise UnusableError("the sound holds values that are not numbers")
    if sound.std() < SILENCE:
        raise AbsentError("silence")
    return sound


def prepare(path: Path, settings: WaveformSettings, start: float | None, end: float | None) -> Prepared:
    sound = _standardise(read_sound(path, settings.seconds, start, end))
    if settings.gating:
        sound = _standardise(_gate(sound, settings.gating))
    problems = []
    facts = describe(path, start, end, picture=False)
    if (seconds := facts["seconds"]) > max(limits.LONG_CLIP_SECONDS, settings.seconds):
        problems.append(f"{seconds:.0f} s long; only the first {settings.seconds:g} s are used")
    pcm = np.round(sound * (32767 / np.abs(sound).max())).astype(np.int16)
    return Prepared(
        {"pcm": pcm}, {"length": len(pcm), "size": round(settings.seconds * RATE), "problems": problems, "facts": facts}
    )


def unpack(prepared: Prepared) -> Waveform:
    return Waveform(_standardise(prepared.arrays["pcm"].astype(np.float32)), prepared.notes["size"])


def _standardise(sound: np.ndarray) -> np.ndarray:
    return np.asarray((sound - sound.mean()) / sound.std(), np.float32)


def _gate(sound: np.ndarray, strength: float) -> np.ndarray:
    import noisereduce

    # The noise floor is a moving average over 2 s, so the padding keeps the edges' floor above zero.
    gated = noisereduce.reduce_noise(sound, RATE, prop_decrease=strength, padding=4096)
    return np.asarray(np.nan_to_num(gated), np.float32)
