"""Following one face through a clip's frames with a detector that gives only boxes: Haar, or one of deepface's.

The rule: take the largest face in the first frame that shows one. In each later frame, take the
face nearest to the last one taken, unless it is over one face's width away and a face shows up
near the old place again later. A frame with no face borrows the box of the nearest frame with one.
"""

import math
import threading
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from emofuse.prepare import deepface_models
from emofuse.settings.preparation import Detector

SEARCH_SIDE = 180  # pixels of the shorter side; faces under a ninth of it are not found
TRACK_WIDTH = 40  # pixels that a known face is scaled to, to find it again
CHIN_BIAS = 0.35  # zooming in gives up forehead, not mouth: the centre drops by this share of what is cut

_local = threading.local()  # a cascade can't be shared between threads


class Box(NamedTuple):
    """A square, by its centre."""

    x: float
    y: float
    side: float

    def distance(self, other: Box) -> float:
        """In widths of this face."""
        return math.hypot(self.x - other.x, self.y - other.y) / self.side


def follow(frames: list[np.ndarray], detector: Detector) -> tuple[list[Box], int]:
    """Return a box for every frame, or none at all, and the number of frames in which the face was seen."""
    seen: dict[int, Box] = {}
    elsewhere: dict[int, Box] = {}  # after a cut or a quick move, until the face returns to its old place
    last: Box | None = None
    for number, frame in enumerate(frames):
        box = _find(frame, detector, last)
        if box and (last is None or last.distance(box) <= 1):
            seen[number] = last = box
            elsewhere.clear()
        elif box:
            elsewhere[number] = box
    seen |= elsewhere
    if not seen:
        return [], 0
    return [seen[min(seen, key=lambda other: abs(other - number))] for number in range(len(frames))], len(seen)


def _find(frame: np.ndarray, detector: Detector, last: Box | None) -> Box | None:
    if detector != "haar":
        boxes = [Box(x + w / 2, y + h / 2, max(w, h)) for x, y, w, h in deepface_models.detect(frame, detector)]
        return _choose(boxes, last)
    grey = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)
    if last and (near := _track(grey, last)):
        return near
    rough = _choose(_haar(grey, min(SEARCH_SIDE / min(grey.shape), 1), 1.15, 20, 0), last)
    return rough and (_track(grey, rough) or rough)


def _choose(boxes: list[Box], last: Box | None) -> Box | None:
    return min(boxes, key=lambda box: (last.distance(box) if last else -box.side, box), default=None)


def _track(grey: np.ndarray, last: Box) -> Box | None:
    """Search only near a known face and at about its size, in finer steps."""
    left, top = max(round(last.x - 0.85 * last.side), 0), max(round(last.y - 0.85 * last.side), 0)
    window = grey[top : round(last.y + 0.85 * last.side), left : round(last.x + 0.85 * last.side)]
    if min(window.shape) < last.side / 2:
        return None
    boxes = _haar(window, TRACK_WIDTH / last.side, 1.06, round(0.75 * TRACK_WIDTH), round(1.35 * TRACK_WIDTH))
    return _choose([Box(box.x + left, box.y + top, box.side) for box in boxes], last)


def _haar(grey: np.ndarray, scale: float, step: float, least: int, most: int) -> list[Box]:
    if not hasattr(_local, "cascade"):
        folder = Path(cv2.__file__).parent / "data"
        _local.cascade = cv2.CascadeClassifier(str(folder / "haarcascade_frontalface_alt2.xml"))
    small = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    found = _local.cascade.detectMultiScale(small, step, 3, minSize=(least, least), maxSize=(most, most))
    return [Box((x + w / 2) / scale, (y + h / 2) / scale, w / scale) for x, y, w, h in found]


def crop(frames: list[np.ndarray], boxes: list[Box], zoom: float) -> list[np.ndarray]:
    """Cut the faces out at one size, since a detector's box jitters more than a face moves in depth."""
    usual = float(np.median([box.side for box in boxes]))
    faces = []
    for frame, box in zip(frames, boxes, strict=True):
        whole = usual if 0.8 < box.side / usual < 1.25 else box.side
        side = max(round(whole / zoom), 1)
        drop = CHIN_BIAS * (whole - side)
        faces.append(cv2.getRectSubPix(frame, (side, side), (box.x - 0.5, box.y + drop - 0.5)))
    return faces
