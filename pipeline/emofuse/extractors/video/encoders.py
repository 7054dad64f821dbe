"""Image models from transformers, giving a row per frame."""

import inspect
import math
from abc import abstractmethod
from typing import Any

import numpy as np
import torch
from torch.nn import functional
from transformers import AutoImageProcessor

from emofuse.errors import UserError
from emofuse.extractors.base import Parts
from emofuse.extractors.pretrained import TorchExtractor, compact, encoder_of, load_whole
from emofuse.extractors.video.grid import cell_weights
from emofuse.files import read_json
from emofuse.prepare.frames import resize

CLASS_TOKENS = ("cls_token", "class_embedding")


def processor_settings(parts: Parts) -> dict[str, Any]:
    """How the model's images are prepared. The library is asked, slowly, only for what the file leaves unsaid."""
    file = parts.weights / "preprocessor_config.json"
    if file.is_file() and {"image_mean", "image_std"} <= (settings := read_json(file)).keys():
        return settings
    try:
        return AutoImageProcessor.from_pretrained(parts.weights, backend="pil").to_dict()
    except OSError:
        raise UserError(f"{parts.weights} has no {file.name}. Save the image processor beside the model.") from None


class ImageEncoder(TorchExtractor):
    exact_blocks = 0

    def __init__(self, parts: Parts) -> None:
        whole = load_whole(parts, mask_ratio=0.0)  # a masked autoencoder would hide patches at random
        super().__init__(parts, encoder_of(whole, "video"))
        self.projection = getattr(whole, "visual_projection", torch.nn.Identity()).to(parts.runtime.device)
        settings = processor_settings(parts)
        self.divisor = round(1 / settings.get("rescale_factor", 1 / 255), 3) if settings.get("do_rescale", 1) else 1
        normalises = settings.get("do_normalize", True) and settings.get("image_mean") is not None
        statistics = (settings["image_mean"], settings["image_std"]) if normalises else (0, 1)
        self.mean, self.std = (torch.tensor(values).view(-1, 1, 1) for values in statistics)
        self.bgr = settings.get("do_flip_channel_order", False)
        self.side = parts.spec.side or self._own_side(settings)
        self.accepts = inspect.signature(self.model.forward).parameters

    def _own_side(self, settings: dict[str, Any]) -> int:
        crop = settings.get("do_center_crop", True) and settings.get("crop_size")
        size = crop or settings.get("size") or getattr(self.model.config, "image_size", 224)
        return int(size if isinstance(size, int) else size.get("height") or size["shortest_edge"])

    def shape(self, clip: np.ndarray) -> int:
        return len(clip)

    def inputs(self, batch: list[np.ndarray]) -> dict[str, Any]:
        frames = np.stack([resize(frame, self.side) for clip in batch for frame in clip])
        pixels = (torch.from_numpy(frames).permute(0, 3, 1, 2) / self.divisor - self.mean) / self.std
        inputs: dict[str, Any] = {"pixel_values": self.tensor(pixels.flip(1) if self.bgr else pixels)}
        if "interpolate_pos_encoding" in self.accepts:
            inputs["interpolate_pos_encoding"] = True
        if "noise" in self.accepts:  # a masked autoencoder sorts its patches by this
            patches = (self.side // self.model.config.patch_size) ** 2
            inputs["noise"] = torch.arange(patches, device=self.runtime.device).expand(len(frames), -1)
        return inputs

    @torch.inference_mode()
    def encode(self, batch: list[np.ndarray]) -> list[np.ndarray]:
        return np.split(compact(self.embed(self.inputs(batch))), len(batch))

    @abstractmethod
    def embed(self, inputs: dict[str, Any]) -> torch.Tensor:
        """(frames, width)"""


class Pooled(ImageEncoder):
    """The model's own image embedding. With `layers`, or where it has none, each layer's class token or mean."""

    def __init__(self, parts: Parts) -> None:
        super().__init__(parts)
        self.has_class_token = any(name.endswith(CLASS_TOKENS) for name, _ in self.model.named_parameters())

    def embed(self, inputs: dict[str, Any]) -> torch.Tensor:
        if self.spec.version_1:
            return _pool(self.states(**inputs)[-1], first=True)
        # A pooler with a dense layer, as ViT's, is untrained in most checkpoints.
        if self.spec.layers or hasattr(getattr(self.model, "pooler", None), "dense"):
            return torch.cat([_pool(state, self.has_class_token) for state in self.states(**inputs)], 1)
        output = self.model(**inputs)
        if output.get("pooler_output") is None:
            return _pool(output.last_hidden_state.float(), self.has_class_token)
        return self.projection(output.pooler_output.flatten(1).float())


def _pool(state: torch.Tensor, first: bool) -> torch.Tensor:
    """From a CNN's (frames, width, rows, columns) or a transformer's (frames, tokens, width)."""
    return state.mean((2, 3)) if state.ndim == 4 else state[:, 0] if first else state.mean(1)


class PatchGrid(ImageEncoder):
    """Middle layers' patches, averaged on a grid."""

    def embed(self, inputs: dict[str, Any]) -> torch.Tensor:
        states, grid = self.states(**inputs), self.spec.grid or 1
        if states[0].ndim != 3 or any(state.shape != states[0].shape for state in states):
            raise UserError(f"The chosen layers of {self.spec.model} share no grid of patches. Try `like: vit`.")
        # Class and register tokens come first. A model such as Swin merges patches as it goes.
        across = min(self.side // self.model.config.patch_size, math.isqrt(states[0].shape[1]))
        patches = torch.stack([functional.layer_norm(state, state.shape[-1:]) for state in states]).mean(0)
        cells = torch.from_numpy(cell_weights(across, grid)).to(patches.device)
        return (cells @ patches[:, -across * across :]).flatten(1)
