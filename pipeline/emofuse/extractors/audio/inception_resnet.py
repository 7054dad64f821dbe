"""Inception-ResNet-v2 (Szegedy et al., 2016), run straight from timm's checkpoint, since timm needs torchvision.

Kernel sizes and channel counts come from the weights. This file holds only how the layers are wired.
"""

from itertools import count, takewhile

import torch
from torch.nn import functional

NORM_EPSILON = 1e-3


class InceptionResNet:
    def __init__(self, weights: dict[str, torch.Tensor], device: str, dtype: torch.dtype) -> None:
        self.kernels: dict[str, tuple[torch.Tensor, torch.Tensor]] = {}
        for key, kernel in weights.items():
            if key.endswith(".conv.weight"):  # fold each batch norm into its convolution
                name = key.removesuffix(".conv.weight")
                gain = weights[f"{name}.bn.weight"] / (weights[f"{name}.bn.running_var"] + NORM_EPSILON).sqrt()
                kernel, bias = (
                    kernel * gain[:, None, None, None],
                    weights[f"{name}.bn.bias"] - gain * weights[f"{name}.bn.running_mean"],
                )
            elif key.endswith(".conv2d.weight"):
                name = key.removesuffix(".weight")
                bias = weights[f"{name}.bias"]
            else:
                continue
            self.kernels[name] = kernel.to(device, dtype, memory_format=torch.channels_last), bias.to(device, dtype)

    def __call__(self, images: torch.Tensor) -> torch.Tensor:
        """From (n, 3, 299, 299) in [-1, 1] to (n, 1536)."""
        x = self._conv(images.contiguous(memory_format=torch.channels_last), "conv2d_1a", 2, valid=True)
        x = functional.max_pool2d(self._conv(self._conv(x, "conv2d_2a", valid=True), "conv2d_2b"), 3, 2)
        x = functional.max_pool2d(self._conv(self._conv(x, "conv2d_3b"), "conv2d_4a", valid=True), 3, 2)
        pooled = self._conv(functional.avg_pool2d(x, 3, 1, 1, count_include_pad=False), "mixed_5b.branch3.1")
        x = torch.cat([*self._branches(x, "mixed_5b"), pooled], 1)
        for stack, blocks, scale, reduction in (
            ("repeat", 10, 0.17, "mixed_6a"),
            ("repeat_1", 20, 0.1, "mixed_7a"),
            ("repeat_2", 9, 0.2, ""),
        ):
            for block in range(blocks):
                x = self._residual(x, f"{stack}.{block}", scale).relu_()
            if reduction:
                x = torch.cat([*self._branches(x, reduction, reduce=True), functional.max_pool2d(x, 3, 2)], 1)
        return self._conv(self._residual(x, "block8", 1), "conv2d_7b").float().mean((2, 3))

    def _conv(self, x: torch.Tensor, name: str, stride: int = 1, valid: bool = False) -> torch.Tensor:
        return functional.conv2d(x, *self.kernels[name], stride, "valid" if valid else "same").relu_()

    def _branches(self, x: torch.Tensor, block: str, reduce: bool = False) -> list[torch.Tensor]:
        """Each branch is one convolution or a chain. In a reduction its last one halves the size."""
        outputs = []
        for branch in (f"{block}.branch{number}" for number in range(3)):
            chain = (
                [branch]
                if branch in self.kernels
                else list(takewhile(self.kernels.__contains__, (f"{branch}.{n}" for n in count())))
            )
            y = x
            for name in chain:
                y = self._conv(y, name, 2, valid=True) if reduce and name == chain[-1] else self._conv(y, name)
            outputs += [y] if chain else []
        return outputs

    def _residual(self, x: torch.Tensor, block: str, scale: float) -> torch.Tensor:
        return x + scale * functional.conv2d(torch.cat(self._branches(x, block), 1), *self.kernels[f"{block}.conv2d"])
