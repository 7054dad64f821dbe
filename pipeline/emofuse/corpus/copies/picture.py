"""Whether two clips' frames are one recording.

Two takes of one person look as alike as a copy does, so what is compared is how the picture changes over time.
A still picture, such as a cover, is a copy of nothing.
"""

import cv2
import numpy as np

from emofuse.corpus.copies.neighbours import Nearness

SIDE, MARGIN = 48, 4  # pixels
NEAR = Nearness(cosine=0.9, seconds=0.2, share=0.02)
# Squared distances between frames of unit length. Below these, a change may be only the codec's or the crop's.
LEAST_CHANGE, LEAST_ALIGNED_CHANGE = 1e-3, 5e-3
# The distance between two clips as a share of the change within them. Two takes by one actor reach 0.34 and 0.45.
MOST_DISTANCE, MOST_ALIGNED_DISTANCE = 0.15, 0.25
ALIGNMENT_STEPS = 5
Y, X = np.mgrid[:SIDE, :SIDE].astype(np.float32)
AFFINE = np.stack([np.ones_like(X), X / SIDE - 0.5, Y / SIDE - 0.5], -1)
INNER = (slice(MARGIN, -MARGIN),) * 2


def _grey(frames: np.ndarray) -> np.ndarray:
    greys = (cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in frames)
    return np.stack([cv2.resize(grey, (SIDE, SIDE), interpolation=cv2.INTER_AREA) for grey in greys])


def _blurred(greys: np.ndarray) -> list[np.ndarray]:
    return [cv2.GaussianBlur(grey.astype(np.float32), (0, 0), 1) for grey in greys]


def _unit(image: np.ndarray) -> np.ndarray:
    """Without its brightness and contrast."""
    centred = image - image.mean()
    return centred / (np.linalg.norm(centred) + 1e-3)


def fingerprint(frames: np.ndarray) -> dict[str, np.ndarray]:
    """The mean frame at 16 pixels a side, and the small grey frames that `match` reads."""
    greys = _grey(frames)
    mean = np.mean([_unit(image) for image in _blurred(greys)], 0)
    return {"vector": _unit(cv2.resize(mean, (16, 16), interpolation=cv2.INTER_AREA)).ravel(), "greys": greys}


def match(one: np.ndarray, other: np.ndarray) -> bool:
    if len(one) != len(other):
        return False
    images = _blurred(np.concatenate([one, other]))
    if _alike([_unit(image) for image in images], LEAST_CHANGE, MOST_DISTANCE):
        return True
    # The face detector's box moves a little from one encoding to the next.
    return _alike(_aligned(images, images[len(one) // 2]), LEAST_ALIGNED_CHANGE, MOST_ALIGNED_DISTANCE)


def _alike(images: list[np.ndarray], least_change: float, most_distance: float) -> bool:
    """Compare the first half of the images with the second."""
    a, b = np.split(np.stack(images), 2)
    changes = [float(((clip - clip.mean(0)) ** 2).sum()) for clip in (a, b)]
    return min(changes) >= least_change * len(a) and float(((a - b) ** 2).sum()) <= most_distance * sum(changes)


def _aligned(images: list[np.ndarray], reference: np.ndarray) -> list[np.ndarray]:
    """Warp each image onto the reference, by Lucas and Kanade's method for an affine motion."""
    target = _unit(reference[INNER])
    down, across = np.gradient(target)
    slopes = np.concatenate([across[..., None] * AFFINE[INNER], down[..., None] * AFFINE[INNER]], -1)
    solve = np.linalg.pinv(slopes.reshape(-1, 6))
    found = []
    for image in images:
        motion = np.zeros(6, np.float32)
        for _ in range(ALIGNMENT_STEPS):
            x, y = X + AFFINE @ motion[:3], Y + AFFINE @ motion[3:]
            warped = _unit(cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)[INNER])
            motion += solve @ (target - warped).ravel()
        found.append(warped)
    return found
