"""Following the face that speaks through a clip's frames.

Faces are linked from frame to frame by their place. If no frame shows two, nothing more is decoded. Otherwise the
speaker is the one whose mouth moves most, beyond the rest of the face and in step with the sound.
"""

from bisect import bisect_left
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from emofuse.errors import UnusableError
from emofuse.prepare import sampling, upright
from emofuse.prepare.sound import RATE, Track
from emofuse.prepare.upright import Face

BYSTANDER = 0.25  # a face under this share of the largest one's width is in the background
MOMENTS, GAP = 14, 0.12  # mouths are compared across so many gaps of so many seconds, which is half a syllable
LONGEST = 20  # seconds from the middle of a clip in which those lie
PATCH = 48  # pixels of a face when mouths are compared
UPPER, MOUTH = np.s_[8:28, 8:40], np.s_[31:46, 13:35]  # brows to nose, and lips, in that patch
STILL = 0.01  # a mouth that changes by less than this share of the face's contrast is not moving

Person = dict[int, Face]  # by the number of the frame


@dataclass(frozen=True)
class Followed:
    """A face for every frame, or none at all; the frames in which it was seen; and the most faces in one frame."""

    faces: list[Face]
    seen: int
    together: int


def follow(
    path: Path, frames: list[np.ndarray], times: list[float], start: float | None, end: float | None
) -> Followed:
    found = _find_all(frames)
    together = max(map(len, found))
    if not together:
        return Followed([], 0, 0)
    people = _link(found)
    chosen = _speaker(path, people, times, start, end) if together > 1 else people[0]
    # Before the chosen face comes and after it goes, one that is never on screen with it may be the same
    # person, across a cut or a quick move.
    others = [person for person in people if not person.keys() & chosen.keys()]
    seen = {n: face for person in others for n, face in person.items() if not min(chosen) < n < max(chosen)} | chosen
    faces = [seen[min(seen, key=lambda other: abs(other - number))] for number in range(len(frames))]
    return Followed(faces, len(seen), together)


def _find_all(frames: list[np.ndarray]) -> list[list[Face]]:
    """Every other frame is searched whole. The rest are too, if a face has left its place."""
    found: list[list[Face]] = []
    for number, frame in enumerate(frames):
        near = [upright.locate(frame, face) for face in found[-1]] if number % 2 else []
        faces = [face for face in near if face] if near and all(near) else upright.search(frame)
        found.append([face for face in faces if face.side >= BYSTANDER * faces[0].side])
    return found


def _link(found: list[list[Face]]) -> list[Person]:
    """A face continues the person who was last seen nearest to it, if that is within one face's width."""
    people: list[Person] = []
    for number, faces in enumerate(found):
        pairs = [(person[max(person)].distance(face), face, person) for person in people for face in faces]
        free = list(faces)
        for distance, face, person in sorted(pairs, key=lambda pair: pair[0]):
            if distance <= 1 and face in free and number not in person:
                person[number] = face
                free.remove(face)
        people += [{number: face} for face in free]
    return people


def _speaker(path: Path, people: list[Person], times: list[float], start: float | None, end: float | None) -> Person:
    """If no mouth moves, the largest face."""
    sampled = sampling.read(path, _pairs, start, end)
    frames = upright.brighten(sampled.frames)
    pairs = range(0, len(frames) - 1, 2)
    loudness = _loudness(path, [(sampled.times[n], sampled.times[n + 1]) for n in pairs])

    def rank(person: Person) -> tuple[float, float]:
        places = [person[min(person, key=lambda other: abs(times[other] - sampled.times[n]))] for n in pairs]
        motion = np.array(
            [_mouth_motion(frames[n], frames[n + 1], place) for n, place in zip(pairs, places, strict=True)]
        )
        size = float(np.median([face.side for face in person.values()]))
        if not len(motion) or motion.mean() < STILL:
            return 0, size
        in_step = np.corrcoef(motion, loudness)[0, 1] if motion.std() and loudness.std() else 0
        return float(motion.mean() * (1 + in_step)), size

    return max(people, key=rank)


def _pairs(times: list[float]) -> list[int]:
    """Numbers of frames, two by two, with each pair a gap apart."""
    middle, half = (times[0] + times[-1]) / 2, min(times[-1] - times[0], LONGEST) / 2
    numbers: list[int] = []
    for time in np.linspace(middle - half, middle + half - GAP, MOMENTS).tolist():
        first = max(bisect_left(times, time), numbers[-1] + 1 if numbers else 0)
        if first + 1 < len(times):
            numbers += [first, min(bisect_left(times, times[first] + GAP), len(times) - 1)]
    return numbers or [0]


def _loudness(path: Path, spans: list[tuple[float, float]]) -> np.ndarray:
    """The sound's amplitude around each span. Without sound, movement alone decides."""
    if not spans:
        return np.zeros(0)
    first = max(spans[0][0] - GAP, 0)
    try:
        sound = np.nan_to_num(Track(path).read(first, spans[-1][1] + GAP))
    except UnusableError:
        return np.zeros(len(spans))
    parts = [sound[max(round((a - GAP - first) * RATE), 0) : round((b + GAP - first) * RATE)] for a, b in spans]
    return np.array([part.std() if len(part) else 0 for part in parts])


def _mouth_motion(before: np.ndarray, after: np.ndarray, place: Face) -> float:
    """How much more the lips change than the upper face does, once the head's own movement is taken out."""
    face = upright.locate(before, place)
    if face is None:
        return 0

    def grey(frame: np.ndarray, square: Face) -> np.ndarray:
        pixels = cv2.cvtColor(upright.patch(frame, square, PATCH), cv2.COLOR_RGB2GRAY)
        return cv2.GaussianBlur(pixels.astype(np.float32), (0, 0), 0.8)

    old, new = grey(before, face), grey(after, face)
    # Follow points of the upper face, and move the later patch back by their median shift.
    points = np.array([(x, y) for x in (14, 24, 34) for y in (14, 19, 24)], np.float32)
    moved = cv2.calcOpticalFlowPyrLK(
        old.astype(np.uint8), new.astype(np.uint8), points, points.copy(), winSize=(13, 13)
    )[0]
    x, y = np.median(moved - points, 0).clip(-PATCH / 4, PATCH / 4) + (PATCH - 1) / 2
    change = np.abs(cv2.getRectSubPix(new, (PATCH, PATCH), (float(x), float(y))) - old)
    return max(float(change[MOUTH].mean() - change[UPPER].mean()), 0) / (float(old[8:46, 8:40].std()) + 1)
