"""A clip's frames as AVaTER prepares them: L of them, evenly spaced and square, here cropped to the face."""

from pathlib import Path

import cv2
import numpy as np

from emofuse.errors import AbsentError
from emofuse.limits import LONG_CLIP_SECONDS
from emofuse.prepare import faces, sampling, speaker, upright
from emofuse.prepare.prepared import Prepared
from emofuse.settings.preparation import FrameSettings

JPEG_QUALITY = 95

cv2.setNumThreads(1)  # clips are prepared side by side


def prepare(path: Path, settings: FrameSettings, start: float | None, end: float | None) -> Prepared:
    sampled = sampling.read(path, sampling.evenly(settings.count), start, end)
    frames, facts = sampled.frames, sampled.facts
    problems, counts = [], {}
    if (seconds := facts["seconds"]) > LONG_CLIP_SECONDS:
        problems.append(f"{seconds:.0f} s long; {len(frames)} frames stand for all of it")
    if settings.crop_faces:
        if settings.detector == "libfacedetection":
            bright = upright.brighten(frames)
            found = speaker.follow(path, bright, sampled.times, start, end)
            seen = found.seen
            crops = upright.crop(bright, found.faces, settings.zoom, settings.size) if seen else []
            if found.together > 1:
                counts["several_faces"] = 1
                problems.append(f"several faces ({found.together}); the one that seems to speak is used")
        else:
            boxes, seen = faces.follow(frames, settings.detector)
            crops = faces.crop(frames, boxes, settings.zoom) if seen else []
        counts |= {"frames": len(frames), "faces": seen}
        if crops:
            frames = _fill_blanks(crops)
        elif settings.no_face == "mask":
            raise AbsentError("no face in any frame")
        else:
            problems.append("no face in any frame; whole frames are used")
    arrays = {f"{number:02}": _jpeg(resize(frame, settings.size)) for number, frame in enumerate(frames)}
    notes = {"length": len(frames), "problems": problems, "facts": facts}
    return Prepared(arrays, notes | counts)


def unpack(prepared: Prepared) -> np.ndarray:
    """RGB bytes of shape (frames, size, size, 3)."""
    return np.stack(
        [np.asarray(cv2.imdecode(data, cv2.IMREAD_COLOR_RGB)) for _, data in sorted(prepared.arrays.items())]
    )


def resize(image: np.ndarray, side: int) -> np.ndarray:
    method = cv2.INTER_AREA if min(image.shape[:2]) >= side else cv2.INTER_CUBIC
    return cv2.resize(image, (side, side), interpolation=method)


def _fill_blanks(frames: list[np.ndarray]) -> list[np.ndarray]:
    """A black frame is not a face: put the nearest real one in its place."""
    shown = [number for number, frame in enumerate(frames) if frame[::4, ::4].std() >= upright.BLANK] or range(
        len(frames)
    )
    return [frames[min(shown, key=lambda other: abs(other - number))] for number in range(len(frames))]


def _jpeg(image: np.ndarray) -> np.ndarray:
    return cv2.imencode(".jpg", cv2.cvtColor(image, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1]
