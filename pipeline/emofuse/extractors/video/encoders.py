"""Image models from transformers, giving a row per frame."""

import inspect
from abc import abstractmethod
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from emofuse.errors import UserError
from emofuse.extractors.base import Parts
from emofuse.extractors.pretrained import TorchExtractor, compact, load
from emofuse.files import read_json
from emofuse.prepare.frames import resize


class ImageEncoder(TorchExtractor):
    exact_blocks = 0

    def __init__(self, parts: Parts) -> None:
        super().__init__(parts, load(parts.weights, parts.spec.layers))
        if not (path := parts.weights / "preprocessor_config.json").exists():
            raise UserError(f"{parts.weights} has no {path.name}. Save the image processor beside the model.")
        processor = read_json(path)
        self.mean, self.std = (torch.tensor(processor[name]).view(3, 1, 1) for name in ("image_mean", "image_std"))
        self.side = parts.spec.side or 224
        resizes = "interpolate_pos_encoding" in inspect.signature(self.model.forward).parameters
        self.options: dict[str, Any] = {"interpolate_pos_encoding": True} if resizes else {}

    def shape(self, clip: np.ndarray) -> int:
        return len(clip)

    @torch.inference_mode()
    def encode(self, batch: list[np.ndarray]) -> list[np.ndarray]:
        frames = np.stack([resize(frame, self.side) for clip in batch for frame in clip])
        pixels = (torch.from_numpy(frames).permute(0, 3, 1, 2) / 255 - self.mean) / self.std
        states = self.states(pixel_values=self.tensor(pixels), **self.options)
        return np.split(compact(self.pool(states)), len(batch))

    @abstractmethod
    def pool(self, states: list[torch.Tensor]) -> torch.Tensor: ...


class Pooled(ImageEncoder):
    """A CNN's mean over positions, or a transformer's class token. ViT's own pooler is untrained."""

    def pool(self, states: list[torch.Tensor]) -> torch.Tensor:
        return states[-1].mean((2, 3)) if states[-1].ndim == 4 else states[-1][:, 0]


class PatchGrid(ImageEncoder):
    """Middle layers' patches, averaged on a grid, so that brows, eyes and mouth each keep features of their own.

    The grid is folded down the middle, because expressions are nearly symmetric and lighting is not.
    """

    def pool(self, states: list[torch.Tensor]) -> torch.Tensor:
        across, grid = self.side // self.model.config.patch_size, self.spec.grid or 1
        patches = torch.stack([functional.layer_norm(state, state.shape[-1:]) for state in states]).mean(0)
        image = patches[:, -across * across :].unflatten(1, (across, across)).permute(0, 3, 1, 2)
        cells = functional.adaptive_avg_pool2d(image, grid)
        return ((cells + cells.flip(3)) / 2)[..., : (grid + 1) // 2].permute(0, 2, 3, 1).flatten(1)
