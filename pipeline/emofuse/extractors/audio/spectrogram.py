"""A clip's log-mel spectrogram as square images, for a CNN that is trained from scratch."""

import math

import librosa
import numpy as np

from emofuse.extractors.audio.windows import LONGEST
from emofuse.extractors.base import Extractor
from emofuse.prepare.waveforms import RATE, Waveform

RANGE = 80  # dB
WINDOW = 5 * RATE  # samples; AVaTER's clip length


def image_length(clip: Waveform) -> int:
    """The samples that one image shows: all of `waveforms.seconds`, unless that would blur the syllables."""
    return clip.size if clip.size <= LONGEST else WINDOW


def images(sounds: list[np.ndarray], length: int, side: int) -> np.ndarray:
    """(sounds, time, frequency) in [0, 1] on one scale, with each sound padded to `length`."""
    hop = length // side
    window = max(2048, 2 * hop) if side <= 300 else 8192  # long enough that no mel band is empty
    padded = np.stack([np.pad(sound, (0, length - len(sound))) for sound in sounds])
    mels = librosa.feature.melspectrogram(y=padded, sr=RATE, n_fft=window, hop_length=hop, n_mels=side)[..., :side]
    return np.asarray(1 + librosa.power_to_db(mels.swapaxes(1, 2), ref=mels.max(), top_db=RANGE) / RANGE)


class Spectrogram(Extractor):
    """`side` rows for each window, less those of the last one's padding."""

    def encode(self, batch: list[Waveform]) -> list[np.ndarray]:
        return [self._rows(clip.samples, image_length(clip)) for clip in batch]

    def _rows(self, sound: np.ndarray, length: int) -> np.ndarray:
        side = self.spec.side or 224
        rows = np.concatenate(images(np.split(sound, range(length, len(sound), length)), length, side))
        return rows[: math.ceil(side * len(sound) / length)].astype(np.float16)
