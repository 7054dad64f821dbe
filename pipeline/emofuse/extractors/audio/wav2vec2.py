"""wav2vec 2.0, and the models that share its interface, such as HuBERT, WavLM and w2v-BERT."""

import numpy as np
import torch
from transformers import AutoFeatureExtractor

from emofuse.errors import UserError
from emofuse.extractors.audio.pooling import mean_and_spread
from emofuse.extractors.audio.windows import equal_windows
from emofuse.extractors.base import Parts
from emofuse.extractors.pretrained import TorchExtractor, compact, load
from emofuse.prepare.waveforms import RATE, Waveform

SHORTEST = 800  # samples; the convolutions need 400


class Wav2Vec2(TorchExtractor):
    """A row a second: the mean and spread of each chosen layer.

    Padding shifts the group norm even under a mask, so only clips of exactly one length share a batch.
    """

    def __init__(self, parts: Parts) -> None:
        super().__init__(parts, load(parts))
        if self.model.config.model_type == "whisper":
            raise UserError(f"{parts.spec.model} is a Whisper model. Give it `like: whisper`.")
        reads_samples = self.model.main_input_name == "input_values"
        self.filter_banks = None if reads_samples else AutoFeatureExtractor.from_pretrained(parts.weights)

    def windows(self, clip: Waveform) -> list[Waveform]:
        return equal_windows(clip)

    def shape(self, clip: Waveform) -> int:
        return max(len(clip.samples), SHORTEST)

    def frames(self, batch: list[Waveform]) -> torch.Tensor:
        """(clips, frames, width), with the chosen layers side by side."""
        sounds = [np.pad(clip.samples, (0, self.shape(clip) - len(clip.samples))) for clip in batch]
        if self.filter_banks is None:
            return torch.cat(self.states(input_values=self.tensor(np.stack(sounds))), 2)
        inputs = self.filter_banks(sounds, sampling_rate=RATE, return_tensors="pt").to(self.runtime.device)
        return torch.cat(self.states(**inputs.to(self.model.dtype)), 2)

    @torch.inference_mode()
    def encode(self, batch: list[Waveform]) -> list[np.ndarray]:
        frames = self.frames(batch).cpu().numpy()
        return [compact(torch.from_numpy(mean_and_spread(*pair))) for pair in zip(frames, batch, strict=True)]
