"""DeepSpectrum as AVaTER uses it: a coloured spectrogram, read by Inception-ResNet-v2. One row a window."""

import numpy as np
import torch
from matplotlib import colormaps
from safetensors.torch import load_file

from emofuse.extractors.audio.inception_resnet import InceptionResNet
from emofuse.extractors.audio.spectrogram import image_length, images
from emofuse.extractors.audio.windows import equal_windows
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

    def shape(self, clip: Waveform) -> int:
        return len(equal_windows(clip, image_length(clip)))

    def batch_size(self, shape: int) -> int:
        return max(GPU_CLIPS // shape, 1) if self.runtime.device == "cuda" else 1

    @torch.inference_mode()
    def encode(self, batch: list[Waveform]) -> list[np.ndarray]:
        plots = np.concatenate([_plots(clip) for clip in batch])
        pixels = torch.from_numpy(2 * plots - 1).permute(0, 3, 1, 2).to(self.runtime.device, dtype(self.runtime))
        return np.split(compact(self.model(pixels)), len(batch))


def _plots(clip: Waveform) -> np.ndarray:
    """(windows, frequency from high to low, time, RGB)"""
    length = image_length(clip)
    sounds = [window.samples for window in equal_windows(clip, length)]
    return colormaps["viridis"](images(sounds, length, SIDE).swapaxes(1, 2)[:, ::-1])[..., :3]
