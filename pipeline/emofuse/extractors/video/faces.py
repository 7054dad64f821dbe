"""DeepFace, FaceNet and OpenFace, through the deepface package, giving a row per frame."""

import numpy as np

from emofuse.extractors.base import Extractor, Parts
from emofuse.prepare import deepface_models
from emofuse.prepare.frames import resize


class FaceModel(Extractor):
    def __init__(self, parts: Parts) -> None:
        super().__init__(parts)
        self.model = deepface_models.build("facial_recognition", parts.spec.model)

    def encode(self, batch: list[np.ndarray]) -> list[np.ndarray]:
        side = self.model.input_shape[0]
        clips = (np.stack([resize(frame, side) for frame in clip]) for clip in batch)
        return [self.model.predict(frames[..., ::-1] / np.float32(255)) for frames in clips]  # BGR in [0, 1]
