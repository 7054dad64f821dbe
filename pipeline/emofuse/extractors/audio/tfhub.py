"""YAMNet and VGGish, through tensorflow-hub, giving a row per 0.96 s window."""

import os

import numpy as np

from emofuse.errors import UserError
from emofuse.extractors.audio.pooling import at_speech_level
from emofuse.extractors.base import Extractor, Parts
from emofuse.prepare.waveforms import Waveform

WINDOW = 15_600  # samples; VGGish gives no rows for less


class Vggish(Extractor):
    def __init__(self, parts: Parts) -> None:
        super().__init__(parts)
        os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
        import tensorflow_hub

        try:
            self.model = tensorflow_hub.load(str(parts.weights))
        except (OSError, ValueError) as error:
            raise UserError(
                f"Can't load {parts.weights} ({str(error).splitlines()[0][:200]}). Download it again."
            ) from None

    def embed(self, sound: np.ndarray) -> np.ndarray:
        return np.asarray(self.model(sound))

    def encode(self, batch: list[Waveform]) -> list[np.ndarray]:
        return [self.embed(at_speech_level(clip, WINDOW)) for clip in batch]


class Yamnet(Vggish):
    def embed(self, sound: np.ndarray) -> np.ndarray:
        _scores, embeddings, _spectrogram = self.model(sound)
        return np.asarray(embeddings)
