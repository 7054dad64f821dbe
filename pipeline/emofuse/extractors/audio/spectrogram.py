"""A clip's log-mel spectrogram as a square image, for a CNN that is trained from scratch."""

import math

import librosa
import numpy as np

from emofuse.extractors.base import Extractor
from emofuse.prepare.waveforms import RATE, Waveform

RANGE = 80  # dB


def image(clip: Waveform, side: int) -> np.ndarray:
    """(time, frequency) in [0, 1], over the padded length."""
    hop = clip.size // side
    window = max(2048, 2 * hop) if side <= 300 else 8192  # long enough that no mel band is empty
    mels = librosa.feature.melspectrogram(y=clip.padded, sr=RATE, n_fft=window, hop_length=hop, n_mels=side)
    return np.asarray(1 + librosa.power_to_db(mels[:, :side].T, ref=np.max, top_db=RANGE) / RANGE)


class Spectrogram(Extractor):
    """A row per time step. The padding's rows are left out."""

    def encode(self, batch: list[Waveform]) -> list[np.ndarray]:
        side = self.spec.side or 224
        return [
            image(clip, side)[: math.ceil(side * len(clip.samples) / clip.size)].astype(np.float16) for clip in batch
        ]
