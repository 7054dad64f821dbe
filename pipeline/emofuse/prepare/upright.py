"""Finding every face in a frame with its tilt, and cutting faces out upright."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from emofuse.prepare import yunet
from emofuse.prepare.faces import CHIN_BIAS

SEARCH_SIDES = (120, 384)  # pixels of a frame's shorter side; the finer search is for when faces are small or absent
SMALL = 20  # pixels of a face in the search, under which its neighbours may be missed
SURE = 0.7  # the confidence that a face must reach in close-up; the search itself passes on far weaker ones
MOST_FACES = 8
BLANK = 2  # a frame whose pixels spread less than this is a fade or a leader
CLOSE_UP, CLOSE_UP_FACE = 96, 52  # pixels of the patch in which a face is measured, and of the face in it
# A face's square is the one that the Haar cascade draws, so `zoom` means the same for both. These are the mean
# ratios between the two detectors' boxes as each follows a frontal face through a clip.
SIDE_PER_BOX, RISE = 1.195, 0.07  # of the geometric mean of the box's sides; of the square's side
UPRIGHT, TURN = 0.9, 30  # a face of less confidence may be tilted, and is tried again so many degrees either way
STEADY = 6  # degrees within which a head counts as holding still
SYMMETRIC = 0.55  # a face that correlates less with its mirror image is turned aside, or tilted further
BLACK = 8  # darker pixels are borders, and say nothing of the light
WHITE, MOST_GAIN = 160, 8  # a frame whose highlights are darker than this is brightened to it
SHADOW = 100  # likewise for a face in front of a lamp or a window; low, so as not to lighten dark skin


class Face(NamedTuple):
    """A square by its centre, tilted clockwise by `angle` degrees."""

    x: float
    y: float
    side: float
    angle: float = 0

    def distance(self, other: Face) -> float:
        """In widths of this face."""
        return math.hypot(self.x - other.x, self.y - other.y) / self.side


def brighten(frames: list[np.ndarray], white: float = WHITE) -> list[np.ndarray]:
    """Turn a dim clip up, by one gain for all its frames."""
    values = (np.maximum.reduce(cv2.split(frame[::8, ::8])) for frame in frames)
    highlights = max(float(np.percentile(np.append(value[value > BLACK], BLACK), 99)) for value in values)
    gain = white / max(highlights, white / MOST_GAIN)
    return [cv2.convertScaleAbs(frame, alpha=gain) for frame in frames] if gain > 1 else frames


def search(frame: np.ndarray) -> list[Face]:
    """The faces in a frame, the largest first."""
    faces: list[Face] = []
    if frame[::8, ::8].std() < BLANK:
        return faces
    for side in SEARCH_SIDES:
        scale = min(side / min(frame.shape[:2]), 1)
        found = yunet.detect(_shrink(frame, scale))[:MOST_FACES]
        for seen in found:
            guess = Face(seen.centre[0] / scale, seen.centre[1] / scale, _side(seen) / scale)
            if _is_new(guess, faces) and (face := locate(frame, guess)) and _is_new(face, faces):
                faces.append(face)
        if scale == 1 or (faces and min(face.side for face in faces) * scale >= SMALL):
            break
    return sorted(faces, key=lambda face: -face.side)


def _is_new(face: Face, known: list[Face]) -> bool:
    return all(other.distance(face) > 0.5 for other in known)


def locate(frame: np.ndarray, guess: Face) -> Face | None:
    """The face at about this place, measured in a close-up.

    The detector's landmarks hardly follow a tilt. Its confidence does roughly, and the face's symmetry finely.
    """
    confidence, face = _measure(frame, guess)
    angle = _axis(frame, face) if confidence >= UPRIGHT else None
    if angle is None:
        turned = [_measure(frame, face._replace(angle=face.angle + turn)) for turn in (-TURN, TURN)]
        confidence, face = max((confidence, face), *turned)
        if not confidence:
            return None
        angle = _axis(frame, face)
    face = face if angle is None else face._replace(angle=angle)
    if abs(face.angle - guess.angle) > STEADY or not 0.75 < face.side / guess.side < 1.33:
        confidence, face = _measure(frame, face)
    return face if confidence >= SURE else None


def _measure(frame: np.ndarray, guess: Face) -> tuple[float, Face]:
    """The detector's confidence in the close-up, and the face that it sees there."""
    scale, middle = CLOSE_UP_FACE / guess.side, np.full(2, CLOSE_UP / 2)
    found = yunet.detect(patch(frame, guess._replace(side=CLOSE_UP / scale), CLOSE_UP))
    seen = next((face for face in found if math.dist(face.centre, middle) < 0.6 * CLOSE_UP_FACE), None)
    if seen is None:
        return 0, guess
    centre = seen.landmarks[[0, 1, 3, 4]].mean(0) - (0, RISE * _side(seen))  # from the eyes and the mouth
    x, y = _rotation(guess.angle) @ (centre - middle) / scale + (guess.x, guess.y)
    return seen.confidence, Face(x, y, _side(seen) / scale, guess.angle)


def crop(frames: list[np.ndarray], faces: list[Face], zoom: float, most: int) -> list[np.ndarray]:
    """Cut the faces out, at `most` pixels a side or fewer.

    While they hold still, all get one size and tilt, since a detector jitters more than they do.
    """
    usual = Face(*np.median(faces, 0))
    crops = []
    for frame, face in zip(frames, faces, strict=True):
        whole = usual.side if 0.8 < face.side / usual.side < 1.25 else face.side
        angle = usual.angle if abs(face.angle - usual.angle) < STEADY else face.angle
        side = max(round(whole / zoom), 1)
        x, y = _rotation(angle) @ (0, CHIN_BIAS * (whole - side)) + (face.x, face.y)
        crops.append(patch(frame, Face(x, y, side, angle), min(side, most)))
    return brighten(crops, SHADOW)


def patch(frame: np.ndarray, square: Face, size: int) -> np.ndarray:
    """A square of the frame, upright, at `size` pixels a side. The frame's edge is repeated beyond it."""
    fine = size * min(math.ceil(square.side / size / 1.5), 4)  # shrinking in one step would alias
    turn = _rotation(square.angle) * square.side / fine
    shift = np.array([square.x, square.y]) - 0.5 - turn @ np.full(2, (fine - 1) / 2)
    method = cv2.INTER_CUBIC if size == square.side else cv2.INTER_LINEAR
    matrix, flags = np.column_stack([turn, shift]), method | cv2.WARP_INVERSE_MAP
    return _shrink(
        cv2.warpAffine(frame, matrix, (fine, fine), flags=flags, borderMode=cv2.BORDER_REPLICATE), size / fine
    )


def _axis(frame: np.ndarray, face: Face) -> float | None:
    """The nearby tilt at which the brows, eyes and mouth best match their mirror image, if any does."""
    grey = cv2.cvtColor(patch(frame, face._replace(side=1.5 * face.side), 48), cv2.COLOR_RGB2GRAY)
    shade = np.log(grey.astype(np.float32) + 8)  # so that light from one side adds a slope, which the next line removes
    detail = cv2.GaussianBlur(shade, (0, 0), 0.7) - cv2.GaussianBlur(shade, (0, 0), 2.5)

    def symmetry(angle: int) -> float:
        edges = np.diff(patch(detail, Face(24, 24, 32, angle), 32)[4:28], axis=0)
        return float(cv2.matchTemplate(edges, cv2.flip(edges, 1)[:, 6:26], cv2.TM_CCORR_NORMED).max())

    rough = max(range(-18, 19, 6), key=symmetry)
    score, angle = max((symmetry(angle), angle) for angle in (rough - 2, rough, rough + 2))
    return face.angle + angle if score >= SYMMETRIC else None


def _side(face: yunet.Detection) -> float:
    return SIDE_PER_BOX * math.sqrt(face.size.prod())


def _rotation(degrees: float) -> np.ndarray:
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return np.array([[cos, -sin], [sin, cos]])


def _shrink(image: np.ndarray, scale: float) -> np.ndarray:
    return image if scale == 1 else cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
