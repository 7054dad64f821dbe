"""DeepSpectrum as AVaTER uses it: a coloured spectrogram, read by Inception-ResNet-v2. One row a clip."""

import numpy as np
import torch
from matplotlib import colormaps
from safetensors.torch import load_file

from emofuse.extractors.audio.inception_resnet import InceptionResNet
from emofuse.extractors.audio.spectrogram import image
from emofuse.extractors.base import Extractor, Parts
from emofuse.extractors.pretrained import GPU_CLIPS, compact, dtype
from emofuse.prepare.waveforms import Waveform

SIDE = 299


class DeepSpectrum(Extractor):
    def __init__(self, parts: Parts) -> None:
        super().__init__(parts)
        self.model = InceptionResNet(
            load_file(parts.weights / "model.safetensors"), parts.runtime.device, dtype(parts.runtime)
        )

    def batch_size(self, shape: None) -> int:
        return GPU_CLIPS if self.runtime.device == "cuda" else 1

    @torch.inference_mode()
    def encode(self, batch: list[Waveform]) -> list[np.ndarray]:
        plots = np.stack([colormaps["viridis"](image(clip, SIDE).T[::-1])[..., :3] for clip in batch])
        pixels = torch.from_numpy(2 * plots - 1).permute(0, 3, 1, 2).to(self.runtime.device, dtype(self.runtime))
        return list(compact(self.model(pixels))[:, None])
