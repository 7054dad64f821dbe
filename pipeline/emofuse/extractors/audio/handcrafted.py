"""AVaTER's hand-crafted audio features (section 4.2.2)."""

import librosa
import numpy as np

from emofuse.extractors.audio.pooling import per_second
from emofuse.extractors.base import Extractor
from emofuse.prepare.waveforms import RATE, Waveform

WINDOW, HOP = 1024, 256
EACH = 20  # values for each kind of feature


class Handcrafted(Extractor):
    """A row of 80 a second: 13 MFCCs, 12 chroma, the centroid's course and 7 contrasts, each brought to 20."""

    def encode(self, batch: list[Waveform]) -> list[np.ndarray]:
        return [self._rows(clip) for clip in batch]

    def _rows(self, clip: Waveform) -> np.ndarray:
        sound = np.pad(clip.samples, (0, max(WINDOW - len(clip.samples), 0)))
        spectrum = np.abs(librosa.stft(sound, n_fft=WINDOW, hop_length=HOP))
        mels = librosa.power_to_db(librosa.feature.melspectrogram(S=spectrum**2, sr=RATE))
        kinds = (
            librosa.feature.mfcc(S=mels, n_mfcc=13),
            librosa.feature.chroma_stft(S=spectrum**2, sr=RATE, tuning=0),  # speech has no tuning to estimate
            librosa.feature.spectral_centroid(S=spectrum, sr=RATE),
            librosa.feature.spectral_contrast(S=spectrum, sr=RATE),
        )
        seconds = zip(*(per_second(kind.T, clip) for kind in kinds), strict=True)
        return np.array([np.concatenate([_twenty(frames) for frames in second]) for second in seconds], np.float32)


def _twenty(frames: np.ndarray) -> np.ndarray:
    if frames.shape[1] == 1:
        return np.interp(np.linspace(0, len(frames) - 1, EACH), np.arange(len(frames)), frames[:, 0])
    return np.pad(frames.mean(0), (0, EACH - frames.shape[1]))
