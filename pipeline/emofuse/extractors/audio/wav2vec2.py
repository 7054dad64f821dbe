"""wav2vec 2.0, and the models that share its interface, such as HuBERT and WavLM."""

import numpy as np
import torch

from emofuse.extractors.audio.steps import mean_and_spread
from emofuse.extractors.base import Parts
from emofuse.extractors.pretrained import TorchExtractor, compact, load
from emofuse.prepare.waveforms import Waveform

SHORTEST = 800  # samples; the convolutions need 400


class Wav2Vec2(TorchExtractor):
    """A row a second: the mean and spread of each chosen layer.

    Padding shifts the group norm even under a mask, so only clips of exactly one length share a batch.
    """

    def __init__(self, parts: Parts) -> None:
        super().__init__(parts, load(parts.weights, parts.spec.layers))

    def shape(self, clip: Waveform) -> int:
        return max(len(clip.samples), SHORTEST)

    @torch.inference_mode()
    def encode(self, batch: list[Waveform]) -> list[np.ndarray]:
        sounds = np.stack([np.pad(clip.samples, (0, self.shape(clip) - len(clip.samples))) for clip in batch])
        frames = torch.cat(self.states(input_values=self.tensor(sounds)), 2).cpu().numpy()
        return [compact(torch.from_numpy(mean_and_spread(*pair))) for pair in zip(frames, batch, strict=True)]
