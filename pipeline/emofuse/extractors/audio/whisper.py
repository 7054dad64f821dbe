"""Whisper's encoder on a clip's real length, not on the 30 s that the stock model pads to."""

import math

import numpy as np
import torch
from torch.nn import functional
from transformers import WhisperFeatureExtractor

from emofuse.errors import UserError
from emofuse.extractors.audio.pooling import at_speech_level, mean_and_spread
from emofuse.extractors.audio.windows import equal_windows
from emofuse.extractors.base import Parts
from emofuse.extractors.pretrained import TorchExtractor, compact, load
from emofuse.files import read_json
from emofuse.prepare.waveforms import RATE, Waveform

FRAME = 320  # samples per encoder position
STEP = 5 * FRAME  # lengths are rounded up to this, so that clips of about one length share a batch


class Whisper(TorchExtractor):
    """A row a second: the mean and spread of each chosen layer. Layer 0 is the convolutions' output."""

    def __init__(self, parts: Parts) -> None:
        model = load(parts, decoder_layers=0)
        if model.config.model_type != "whisper":
            raise UserError(f"{parts.spec.model} is not a Whisper model. Try `like: wav2vec2`.")
        super().__init__(parts, model)
        self.mels = WhisperFeatureExtractor.from_pretrained(parts.weights)
        self.layers = parts.spec.layers or (len(self.model.layers),)
        whole = len(self.model.layers) == read_json(parts.weights / "config.json")["encoder_layers"]
        self.final_norm = whole and not parts.spec.version_1

    def windows(self, clip: Waveform) -> list[Waveform]:
        return equal_windows(clip, self.model.config.max_source_positions * FRAME // STEP * STEP)

    def shape(self, clip: Waveform) -> int:
        return math.ceil(len(clip.samples) / STEP) * STEP

    def frames(self, batch: list[Waveform]) -> torch.Tensor:
        """(clips, frames, width), with the chosen layers side by side."""
        sounds = [at_speech_level(clip, self.shape(clip)) for clip in batch]
        mels = self.mels(sounds, sampling_rate=RATE, padding="longest", return_tensors="pt").input_features
        states = [functional.gelu(self.model.conv2(functional.gelu(self.model.conv1(self.tensor(mels))))).mT]
        state = states[0] + self.model.embed_positions.weight[: states[0].shape[1]]
        for layer in self.model.layers:
            state = layer(state, None)
            states.append(state)
        if self.final_norm:
            states[-1] = self.model.layer_norm(state)
        return torch.cat([states[layer] for layer in self.layers], 2).float()

    @torch.inference_mode()
    def encode(self, batch: list[Waveform]) -> list[np.ndarray]:
        frames = self.frames(batch).cpu().numpy()
        real = [rows[: math.ceil(len(clip.samples) / FRAME)] for rows, clip in zip(frames, batch, strict=True)]
        return [compact(torch.from_numpy(mean_and_spread(*pair))) for pair in zip(real, batch, strict=True)]
