"""Whisper's encoder on a clip's real length, not on the 30 s that the stock model pads to."""

from dataclasses import replace

import numpy as np
import torch
from torch.nn import functional
from transformers import WhisperFeatureExtractor

from emofuse.errors import UserError
from emofuse.extractors.audio import whisper_frames
from emofuse.extractors.base import Parts
from emofuse.extractors.pretrained import TorchExtractor, compact, load
from emofuse.files import read_json
from emofuse.prepare.waveforms import RATE, Waveform


class Whisper(TorchExtractor):
    """A row a second: each chosen layer's mean MLP activations, then the mean and spread of the highest's output.

    Layer 0 is the convolutions' output. Models of format 1 read the mean and spread of each chosen layer's output.
    """

    def __init__(self, parts: Parts) -> None:
        spec, depth = parts.spec, read_json(parts.weights / "config.json").get("encoder_layers", 1)
        self.layers = spec.layers or ((depth,) if spec.version_1 else whisper_frames.default_layers(depth))
        super().__init__(parts, load(replace(parts, spec=replace(spec, layers=self.layers)), decoder_layers=0))
        if self.model.config.model_type != "whisper":
            raise UserError(f"{spec.model} is not a Whisper model. Try `like: wav2vec2`.")
        self.mels = WhisperFeatureExtractor.from_pretrained(parts.weights)
        self.final_norm = max(self.layers) == depth

    def windows(self, clip: Waveform) -> list[Waveform]:
        return whisper_frames.windows(clip, self.model.config.max_source_positions)

    def shape(self, clip: Waveform) -> int:
        return whisper_frames.padded_length(clip)

    def frames(self, batch: list[Waveform]) -> torch.Tensor:
        """(clips, frames, width), with all that is pooled side by side."""
        sounds = [whisper_frames.padded(clip) for clip in batch]
        mels = self.mels(sounds, sampling_rate=RATE, padding="longest", return_tensors="pt").input_features
        heard = functional.gelu(self.model.conv2(functional.gelu(self.model.conv1(self.tensor(mels))))).mT
        state, kept = heard + self.model.embed_positions.weight[: heard.shape[1]], {0: heard}
        for number, layer in enumerate(self.model.layers[: max(self.layers)], 1):
            state = state + layer.self_attn(layer.self_attn_layer_norm(state))[0]
            activations = layer.activation_fn(layer.fc1(layer.final_layer_norm(state)))
            state = state + layer.fc2(activations)
            if number in self.layers:
                kept[number] = state if self.spec.version_1 else activations
        chosen = [kept[layer] for layer in self.layers]
        if not self.spec.version_1:
            chosen.append(self.model.layer_norm(state) if self.final_norm else state)
        return torch.cat(chosen, 2).float()

    @torch.inference_mode()
    def encode(self, batch: list[Waveform]) -> list[np.ndarray]:
        frames = self.frames(batch).cpu().numpy()
        with_spread = frames.shape[2] if self.spec.version_1 else self.model.config.d_model
        rows = (whisper_frames.pooled(*pair, with_spread) for pair in zip(frames, batch, strict=True))
        return [compact(torch.from_numpy(each)) for each in rows]
