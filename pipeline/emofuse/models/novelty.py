"""Whether a clip is unlike those that a probe was fitted to, so that its answer would be a guess."""

import numpy as np

from emofuse.models.data import FeatureSource
from emofuse.models.probes import Probe, mean_steps

FAR = 2  # times the usual distance; another microphone or language is nearer than this, and a tone or noise farther


def unfamiliar(probe: Probe, source: FeatureSource, suspect: np.ndarray) -> np.ndarray:
    """By the distance of a clip's standardised mean step from the training mean.

    A `suspect` clip, such as one with no voice, need only be farther than nearly all training clips are. That it is
    suspect is not enough, since the training clips may have been laughs and sighs.
    """
    usual_distance, usual_steps = probe.usual
    distances = np.linalg.norm(probe.standardise(mean_steps(source)), axis=1)
    # A mean of fewer steps varies more. About half of the variance is taken to be of that kind.
    shortness = np.maximum(usual_steps / np.maximum(source.lengths, 1), 1)
    return np.asarray(distances > usual_distance * np.where(suspect, 1, FAR * np.sqrt((1 + shortness) / 2)))
