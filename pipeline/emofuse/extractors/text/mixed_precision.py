"""Training layers in bfloat16, beside float32 master weights (Micikevicius et al., 2018)."""

from functools import partial

import torch
from torch import nn


class MasterWeights:
    """The optimiser updates `weights`, since a small step would be lost in bfloat16's rounding.

    Unlike autocast, this converts a weight once a step and an activation never, and it allocates no float32 gradient
    after the first. Create it while the layers are in float32, and convert them afterwards.
    """

    def __init__(self, working: dict[str, nn.Parameter], dtype: torch.dtype) -> None:
        self.copied = working if dtype != torch.float32 else {}
        self.weights = working | {name: nn.Parameter(weight.detach().clone()) for name, weight in self.copied.items()}
        self.gradients = {name: torch.zeros_like(weight) for name, weight in self.copied.items()}
        for name, weight in self.copied.items():
            weight.register_post_accumulate_grad_hook(partial(_move_gradient, self.weights[name], self.gradients[name]))

    @torch.no_grad()
    def update_layers(self) -> None:
        for name, weight in self.copied.items():
            weight.copy_(self.weights[name])


def _move_gradient(master: nn.Parameter, buffer: torch.Tensor, working: torch.Tensor) -> None:
    assert working.grad is not None
    master.grad = buffer.copy_(working.grad) if master.grad is None else master.grad.add_(working.grad)
    working.grad = None


class ByteDropout(nn.Dropout):
    """Spends a random byte on each value, where torch's dropout on a CPU spends eight. `p` is rounded to 1/256."""

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        if not self.training or not (dropped := min(round(256 * self.p), 255)):
            return values
        words = torch.empty(values.numel() // 8 + 1, dtype=torch.int64, device=values.device).random_(-(2**63), None)
        kept = words.view(torch.uint8)[: values.numel()].ge_(dropped).view(values.shape)
        return values * kept.to(values.dtype).mul_(256 / (256 - dropped))


def use_byte_dropout(layers: nn.Module) -> None:
    for parent in list(layers.modules()):
        for name, child in parent.named_children():
            if type(child) is nn.Dropout:
                setattr(parent, name, ByteDropout(child.p).train(child.training))
