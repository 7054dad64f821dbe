"""Decoding sound to mono at 16 kHz, placed by its timestamps on the same clock as the picture."""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain, groupby
from pathlib import Path

import av
import numpy as np
from av.filter import Graph

from emofuse.prepare.media import decode, open_media, origin, packets, seek, sound_stream

RATE = 16_000
PREROLL = 0.5  # seconds decoded before `start`, for codecs whose frames overlap
JITTER = 0.1  # seconds by which timestamps may be off before sound is moved; aresample's own default
OPPOSED = -0.8  # a correlation of left and right below this means that one was wired the wrong way round
FRAMES_A_PULL = 32  # asking the filters for output after every frame takes longer than decoding it

Timed = tuple[float, av.AudioFrame]  # a frame and its time in seconds


@dataclass
class Track:
    """A file's sound. Reading it fills in which of its tracks is played, and how many packets were damaged."""

    path: Path
    number: int = 1
    total: int = 1
    damaged: int = 0

    def read(self, start: float = 0, end: float = math.inf) -> np.ndarray:
        return np.concatenate([np.zeros(0, np.float32), *self.stream(start, end)])

    def stream(self, start: float = 0, end: float = math.inf) -> Iterator[np.ndarray]:
        """Blocks of float32 from `start` to `end` or the end of the sound. Gaps in it are silent."""
        first, last = round(start * RATE), math.inf if math.isinf(end) else round(end * RATE)
        position = None  # in samples from the start of the file
        # The rate or the channels may change midway, as in broadcast recordings. Each run has its own filters.
        for _, run in groupby(self._frames(start, end), lambda timed: _format(timed[1])):
            opening = next(run)
            if position is None:
                position = min(round(opening[0] * RATE), first) if start else 0
            for block in _resample(chain([opening], run), position / RATE, exact=bool(start)):
                yield block[max(first - position, 0) : int(min(last - position, len(block)))]
                position += len(block)
                if position >= last:
                    return

    def _frames(self, start: float, end: float) -> Iterator[Timed]:
        with open_media(self.path) as media:
            stream, zero = sound_stream(media), origin(media)
            self.number, self.total = media.streams.audio.index(stream) + 1, len(media.streams.audio)
            stream.codec_context.thread_count = 1
            seek(media, stream, zero + start - PREROLL)
            expected = None
            for packet in packets(media, stream, end):
                frames = decode(packet)
                self.damaged += frames is None
                for frame in frames or []:
                    time = expected or 0.0 if frame.pts is None else frame.time - zero
                    if expected is not None and time < expected - 1:  # the clock starts again where files were joined
                        zero, time = zero + time - expected, expected
                    expected = time + frame.samples / frame.sample_rate
                    yield min(time, end + PREROLL), frame
                    if time > end + PREROLL:
                        return


def _format(frame: av.AudioFrame) -> tuple[int, str, str]:
    return frame.sample_rate, frame.format.name, frame.layout.name


def _resample(frames: Iterable[Timed], begin: float, exact: bool) -> Iterator[np.ndarray]:
    """Sound from `begin` seconds on. Unless `exact`, a first frame that is nearly there counts as being there."""
    graph = None
    for number, (time, frame) in enumerate(frames, 1):
        if graph is None:
            graph = _filters(frame)
            begin = time if not exact and abs(time - begin) < JITTER else begin
        frame.time_base, frame.pts = Fraction(1, frame.sample_rate), round((time - begin) * frame.sample_rate)
        graph.push(frame)
        if number % FRAMES_A_PULL == 0:
            yield from _pull(graph)
    if graph:
        graph.push(None)
        yield from _pull(graph)


def _filters(frame: av.AudioFrame) -> Graph:
    rate, sample_format, layout = _format(frame)
    graph = Graph()
    graph.threads = 1
    graph.link_nodes(
        graph.add("abuffer", f"sample_rate={rate}:sample_fmt={sample_format}:channel_layout={layout}"),
        graph.add("aresample", f"{RATE}:async=1:first_pts=0"),  # fills gaps and drops overlaps
        graph.add(
            "aformat", f"sample_fmts=fltp:channel_layouts={'mono' if frame.layout.nb_channels == 1 else 'stereo'}"
        ),
        graph.add("abuffersink"),
    ).configure()
    graph.set_audio_frame_size(RATE)
    return graph


def _pull(graph: Graph) -> Iterator[np.ndarray]:
    with suppress(av.BlockingIOError, av.EOFError):
        while True:
            yield _mono(graph.pull().to_ndarray())


def _mono(channels: np.ndarray) -> np.ndarray:
    if len(channels) == 1:
        return channels[0]
    left, right = channels * np.float32(math.sqrt(0.5))  # FFmpeg's own gain
    opposed = left @ right < OPPOSED * np.linalg.norm(left) * np.linalg.norm(right)
    return left - right if opposed else left + right


def levels(sound: np.ndarray, hop: int) -> np.ndarray:
    """The level in dB of each whole hop of so many samples."""
    return 10 * np.log10(sound[: len(sound) // hop * hop].reshape(-1, hop).var(1) + 1e-12)
