"""Choosing a clip's frames, and decoding as little else as possible."""

import math
from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np

from emofuse.errors import UnusableError
from emofuse.prepare.display import as_displayed
from emofuse.prepare.media import (
    decode,
    describe,
    describe_opened,
    duration,
    open_media,
    origin,
    packets,
    picture_stream,
    seek,
)

VP8_SHOWN = 0x10  # in a frame's first byte; VP8 gives hidden reference frames packets of their own
MOST_DELAYED = 16  # frames that a decoder may hold back to reorder them
EPSILON = 1e-3  # seconds; times in a manifest are rounded to the millisecond

Choice = Callable[[list[float]], list[int]]  # from the times of a clip's frames to the numbers of some, in order


@dataclass(frozen=True)
class Timing:
    """Timestamps, in the stream's units, of a clip's frames and of the key frames that they need."""

    frames: list[int]
    keys: list[int]
    times: list[float]  # of the frames, in seconds


@dataclass(frozen=True)
class Sampled:
    """RGB frames as a player shows them, their times in seconds, and the clip as `media.describe` has it."""

    frames: list[np.ndarray]
    times: list[float]
    facts: dict[str, float]


def frame_numbers(total: int, count: int) -> list[int]:
    """AVaTER's equation 1: every W-th of N frames, W = max(floor(N / L), 1), and at most L of them."""
    window = max(total // count, 1)
    return list(range(0, total, window))[:count]


def evenly(count: int) -> Choice:
    return lambda times: frame_numbers(len(times), count)


def sample(path: Path, count: int, start: float | None = None, end: float | None = None) -> list[np.ndarray]:
    return read(path, evenly(count), start, end).frames


def read(path: Path, choose: Choice, start: float | None, end: float | None) -> Sampled:
    """Decode the chosen frames. A clip's frames are counted, since the header's count is often wrong."""
    span = (start or 0, math.inf if end is None else end)
    timing = _read_timing(path, *span)
    with open_media(path) as media:
        times = timing.times if timing else []
        frames = _decode_by_timestamp(media, timing, choose(times)) if timing and times else []
        facts = describe_opened(media, start, end, picture=True) if duration(media) else None
    if not frames:
        times = [time for time, _, _ in decode_span(path, *span)]
        if not times:
            raise UnusableError("no frames between start and end" if start else "no frames")
        numbers = choose(times)
        frames = [as_displayed(*got[1:]) for number, got in enumerate(decode_span(path, *span)) if number in numbers]
    return Sampled(
        frames, [times[number] for number in choose(times)], facts or describe(path, start, end, picture=True)
    )


def frame_times(path: Path) -> list[float]:
    """When each frame is shown, in seconds, as `start` and `end` count them."""
    timing = _read_timing(path, 0, math.inf)
    times = timing.times if timing else [time for time, _, _ in decode_span(path, 0, math.inf)]
    return [round(time, 4) for time in times]


def _read_timing(path: Path, start: float, end: float) -> Timing | None:
    """List the frames from their packets, without decoding. None if packets and frames may not match."""
    with open_media(path) as media:
        stream, zero = picture_stream(media), origin(media)
        first, last = zero + start - EPSILON, zero + end - EPSILON
        unit, vp8 = float(stream.time_base or 1), stream.codec_context.name == "vp8"
        seek(media, stream, first)
        frames, keys = [], []
        for packet in packets(media, stream, end):
            if not packet.size or (vp8 and not memoryview(packet)[0] & VP8_SHOWN):
                continue
            if packet.pts is None:
                return None
            if (packet.pts if packet.dts is None else packet.dts) * unit > last + 1:
                break
            if packet.is_keyframe:
                keys.append(packet.pts)
            if not packet.is_discard and (not start or first <= packet.pts * unit) and packet.pts * unit < last:
                frames.append(packet.pts)
        # AVI stores no display order.
        reordered = media.format.name == "avi" and stream.codec_context.has_b_frames
        if reordered or len(set(frames)) < len(frames):
            return None
    frames.sort()
    return Timing(frames, sorted(keys), [stamp * unit - zero for stamp in frames])


def _decode_by_timestamp(media: av.container.InputContainer, timing: Timing, numbers: list[int]) -> list[np.ndarray]:
    """Returns nothing if one of the frames does not come out of the decoder."""
    wanted = [timing.frames[number] for number in numbers]
    runs: dict[int, list[int]] = {}
    for stamp in wanted:
        place = bisect_right(timing.keys, stamp)
        if not place:
            return []
        runs.setdefault(timing.keys[place - 1], []).append(stamp)

    found = {}
    stream = picture_stream(media)
    codec = stream.codec_context
    codec.thread_count = 1  # clips are decoded side by side
    for key, stamps in runs.items():
        seek(media, stream, float(key * (stream.time_base or 1)))
        for packet in packets(media, stream):
            if codec.name == "h264":  # no other frame depends on one that is not a reference
                codec.skip_frame = "DEFAULT" if packet.pts in wanted or not packet.size else "NONREF"
            frames = decode(packet) or []
            found.update({frame.pts: as_displayed(frame, stream) for frame in frames if frame.pts in stamps})
            if any((frame.pts or 0) >= stamps[-1] for frame in frames):
                break
    return [found[stamp] for stamp in wanted] if len(found) == len(wanted) else []


def decode_span(path: Path, start: float, end: float) -> Iterator[tuple[float, av.VideoFrame, av.VideoStream]]:
    with open_media(path) as media:
        stream = picture_stream(media)
        # AVI stores no display order, so a frame is shown when it leaves the decoder, some packets after its own.
        is_avi, step = media.format.name == "avi", 1 / float(stream.guessed_rate or 25)
        seek(media, stream, origin(media) + start - MOST_DELAYED * step * is_avi)
        time = -step
        for frame in (frame for packet in packets(media, stream) for frame in decode(packet) or []):
            stamp = frame.dts if is_avi else frame.pts
            time = time + step if stamp is None else float(stamp * (stream.time_base or 1)) - origin(media)
            if time >= end - EPSILON:
                return
            if not start or time >= start - EPSILON:
                yield time, frame, stream
