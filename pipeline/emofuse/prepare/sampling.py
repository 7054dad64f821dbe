"""Choosing a clip's frames, and decoding as little else as possible."""

import math
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np

from emofuse.errors import UnusableError
from emofuse.prepare.media import check_complete, open_media, origin, packet_end, picture_stream, seek

LONGEST_SIDE = 1920  # larger frames are scaled down while they are converted
VP8_SHOWN = 0x10  # in a frame's first byte; VP8 gives hidden reference frames packets of their own
EPSILON = 1e-3  # seconds; times in a manifest are rounded to the millisecond


@dataclass(frozen=True)
class Timing:
    """Timestamps, in the stream's units, of a clip's frames and of the key frames that they need."""

    frames: list[int]
    keys: list[int]


def frame_numbers(total: int, count: int) -> list[int]:
    """AVaTER's equation 1: every W-th of N frames, W = max(floor(N / L), 1), and at most L of them."""
    window = max(total // count, 1)
    return list(range(0, total, window))[:count]


def sample(path: Path, count: int, start: float | None = None, end: float | None = None) -> list[np.ndarray]:
    """Return upright RGB frames. N is counted, never read from the header."""
    span = (start or 0, math.inf if end is None else end)
    timing = _read_timing(path, *span)
    frames = _decode_by_timestamp(path, timing, count) if timing else []
    if not frames:
        numbers = frame_numbers(sum(1 for _ in _decode_all(path, *span)), count)
        frames = [_upright(*found[1:]) for number, found in enumerate(_decode_all(path, *span)) if number in numbers]
    if not frames:
        raise UnusableError("no frames between start and end" if start else "no frames")
    return frames


def frame_times(path: Path) -> list[float]:
    """When each frame is shown, in seconds, as `start` and `end` count them."""
    timing = _read_timing(path, 0, math.inf)
    with open_media(path) as media:
        stream = picture_stream(media)
        if timing:
            return [round(float(stamp * (stream.time_base or 1)) - origin(media), 4) for stamp in timing.frames]
    return [round(time, 4) for time, _, _ in _decode_all(path, 0, math.inf)]


def _read_timing(path: Path, start: float, end: float) -> Timing | None:
    """List the frames from their packets, without decoding. None if packets and frames may not match."""
    with open_media(path) as media:
        stream = picture_stream(media)
        first, last = origin(media) + start - EPSILON, origin(media) + end - EPSILON
        unit = float(stream.time_base or 1)
        seek(media, stream, first)
        frames, keys, reached = [], [], 0.0
        for packet in media.demux():
            reached = max(reached, packet_end(packet))
            if packet.stream.index != stream.index or not packet.size:
                continue
            if stream.codec_context.name == "vp8" and not memoryview(packet)[0] & VP8_SHOWN:
                continue
            if packet.pts is None:
                return None
            if (packet.pts if packet.dts is None else packet.dts) * unit > last + 1:
                break
            if packet.is_keyframe:
                keys.append(packet.pts)
            if not packet.is_discard and (not start or first <= packet.pts * unit) and packet.pts * unit < last:
                frames.append(packet.pts)
        else:
            check_complete(media, reached, end)
        # AVI stores no display order.
        reordered = media.format.name == "avi" and stream.codec_context.has_b_frames
        if reordered or len(set(frames)) < len(frames):
            return None
    return Timing(sorted(frames), sorted(keys))


def _decode_by_timestamp(path: Path, timing: Timing, count: int) -> list[np.ndarray]:
    """Decode the chosen frames. Returns nothing if one of them does not come out of the decoder."""
    wanted = [timing.frames[number] for number in frame_numbers(len(timing.frames), count)]
    runs: dict[int, list[int]] = {}
    for stamp in wanted:
        place = bisect_right(timing.keys, stamp)
        if not place:
            return []
        runs.setdefault(timing.keys[place - 1], []).append(stamp)

    found = {}
    with open_media(path) as media:
        stream = picture_stream(media)
        codec = stream.codec_context
        codec.thread_count = 1  # clips are decoded side by side
        for key, stamps in runs.items():
            seek(media, stream, float(key * (stream.time_base or 1)))
            for packet in media.demux(stream):
                if codec.name == "h264":  # no other frame depends on one that is not a reference
                    codec.skip_frame = "DEFAULT" if packet.pts in wanted or not packet.size else "NONREF"
                frames = packet.decode()
                found.update({frame.pts: _upright(frame, stream) for frame in frames if frame.pts in stamps})
                if any((frame.pts or 0) >= stamps[-1] for frame in frames):
                    break
    return [found[stamp] for stamp in wanted] if len(found) == len(wanted) else []


def _decode_all(path: Path, start: float, end: float) -> Iterator[tuple[float, av.VideoFrame, av.VideoStream]]:
    with open_media(path) as media:
        stream = picture_stream(media)
        seek(media, stream, origin(media) + start)
        for number, frame in enumerate(media.decode(stream)):
            time = number / float(stream.guessed_rate or 25) if frame.pts is None else frame.time - origin(media)
            if time >= end - EPSILON:
                return
            if not start or time >= start - EPSILON:
                yield time, frame, stream


def _upright(frame: av.VideoFrame, stream: av.VideoStream) -> np.ndarray:
    width = frame.width * float(stream.sample_aspect_ratio or 1)
    scale = min(LONGEST_SIDE / max(width, frame.height), 1)
    width, height = max(round(width * scale), 1), max(round(frame.height * scale), 1)
    pixels = frame.to_ndarray(format="rgb24", width=width, height=height, threads=1)
    return np.ascontiguousarray(np.rot90(pixels, round(frame.rotation / 90)))
