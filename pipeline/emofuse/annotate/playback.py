"""Pictures, sound and speech in short blocks, from the pipeline's own decoders.

The browser decodes no media file. So the page plays whatever the pipeline reads, on the pipeline's clock, and a file
of any length opens at once.
"""

import math
import threading
from base64 import b64encode
from contextlib import ExitStack
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np

from emofuse.errors import AbsentError, UnusableError
from emofuse.prepare import activity
from emofuse.prepare.display import as_displayed
from emofuse.prepare.media import describe, open_media, picture_stream, sound_stream
from emofuse.prepare.sampling import decode_span
from emofuse.prepare.sound import RATE, Track

PICTURE_BLOCK, SOUND_BLOCK, SPEECH_BLOCK = 0.5, 10, 128  # seconds; the last is a whole number of the detector's steps
LONGEST_SIDE, JPEG_QUALITY = 960, 85
LOOK_BACK = (0.25, 4, 60, math.inf)  # seconds before a block in which to look for the frame that it opens with
DECODE_AHEAD = 5  # seconds; further than this, seeking is quicker than decoding on
OPEN_READERS = 3
MIN_TURN, MIN_PAUSE, MAX_TURN = 1.0, 0.5, 15.0  # seconds, as `emofuse timeline` has them

Decoded = tuple[float, av.VideoFrame]


@dataclass(frozen=True)
class Media:
    """A file in one version, as a key for what is kept of it."""

    path: Path
    modified: int


def facts(media: Media) -> dict[str, Any]:
    tracks: dict[str, Any] = {}
    with open_media(media.path) as opened:
        for name, find in (("hasPicture", picture_stream), ("hasSound", sound_stream)):
            try:
                tracks[name] = find(opened) is not None
            except AbsentError:
                tracks[name] = False
            except UnusableError as error:  # the other track may still be used
                tracks |= {name: False, "problem": str(error)}
    seconds = describe(media.path, None, None, picture=False)["seconds"]
    return {"seconds": seconds, "pictureBlock": PICTURE_BLOCK, "soundBlock": SOUND_BLOCK, "rate": RATE, **tracks}


class _Reader:
    """Decodes on from where it stopped. Seeking for each block would decode from a key frame each time."""

    def __init__(self, media: Media, start: float) -> None:
        self.media, self.position = media, start
        # Opened apart, since `decode_span` closes its file before its last frame is shown.
        self._files = ExitStack()
        self.stream = picture_stream(self._files.enter_context(open_media(media.path)))
        for seconds in LOOK_BACK:
            frames = (decoded[:2] for decoded in decode_span(media.path, max(start - seconds, 0), math.inf))
            first = next(frames, None)
            if seconds >= start or (first and first[0] <= start):
                break
        if first and seconds >= start:  # a clip that starts at zero has the file's first frame, whenever that is due
            first = (0.0, first[1])
        self._frames = chain(filter(None, [first]), frames)
        self.shown: Decoded | None = None
        self.coming = next(self._frames, None)

    def advance(self, end: float) -> bool:
        """Step to the next frame, if it starts before `end`."""
        if not self.coming or round(self.coming[0], 3) >= end:
            return False
        self.shown, self.coming = self.coming, next(self._frames, None)
        return True


class Pictures:
    def __init__(self) -> None:
        self._readers: list[_Reader] = []
        self._lock = threading.Lock()

    def block(self, media: Media, number: int) -> dict[str, Any]:
        """The frames that are on screen during a block, and when the next one starts, if there is one."""
        start, end = number * PICTURE_BLOCK, (number + 1) * PICTURE_BLOCK
        reader = self._take(media, start) or _Reader(media, start)
        while reader.advance(start):
            pass
        frames = [_encoded(*reader.shown, reader.stream)] if reader.shown else []
        while reader.advance(end) and reader.shown:
            frames.append(_encoded(*reader.shown, reader.stream))
        reader.position, coming = end, reader.coming
        with self._lock:
            self._readers = [*self._readers, reader][-OPEN_READERS:]
        return {"frames": frames, "next": round(coming[0], 3) if coming else None}

    def _take(self, media: Media, start: float) -> _Reader | None:
        with self._lock:
            for reader in self._readers:
                if reader.media == media and 0 <= start - reader.position <= DECODE_AHEAD:
                    self._readers.remove(reader)
                    return reader
        return None


def _encoded(time: float, frame: av.VideoFrame, stream: av.VideoStream) -> dict[str, Any]:
    pixels = cv2.cvtColor(as_displayed(frame, stream, LONGEST_SIDE), cv2.COLOR_RGB2BGR)
    jpeg = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1]
    return {"time": round(time, 3), "jpeg": b64encode(jpeg.tobytes()).decode()}


def sound(media: Media, number: int) -> bytes:
    """Samples as float32."""
    return Track(media.path).read(number * SOUND_BLOCK, (number + 1) * SOUND_BLOCK).astype("<f4").tobytes()


def speech(media: Media, blocks: int) -> dict[str, Any]:
    """The turns in a file's first blocks. The page asks for one block more each time, while it shows that file."""
    parts = [_speech_block(media, number) for number in range(blocks)]
    turns = activity.turns(np.concatenate(parts), MIN_TURN, MIN_PAUSE, MAX_TURN)
    is_done = len(parts[-1]) < round(SPEECH_BLOCK / activity.STEP)
    return {"turns": turns if is_done else turns[:-1], "isDone": is_done}


@lru_cache(1024)  # 36 hours, in 16 MB
def _speech_block(media: Media, number: int) -> np.ndarray:
    return activity.speech_probabilities(Track(media.path).stream(number * SPEECH_BLOCK, (number + 1) * SPEECH_BLOCK))
