"""Linear layers in 8-bit integers, for CPUs without bfloat16."""

from collections.abc import Callable

import torch
from torch import nn

# AVX2 adds pairs of byte products in 16 bits, which 7-bit weights can't overflow.
WEIGHT_STEPS, INPUT_STEPS, INPUT_ZERO = 63, 127, 128


def has_kernels() -> bool:
    return torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")


class Int8Linear(nn.Module):
    """oneDNN's integer product, with a scale for each token.

    PyTorch's dynamic quantisation shares one scale across the batch, so a clip would depend on its batch mates.
    A few channels of a transformer run far above the rest and would use up the steps. So each channel is
    centred, and its range is shared with its weights as in SmoothQuant, both measured on `sample`.
    """

    def __init__(self, linear: nn.Linear, sample: torch.Tensor) -> None:
        super().__init__()
        weight, centre = linear.weight.detach(), sample.mean(0)
        ranges = (sample - centre).abs().amax(0)
        balance = ((ranges + ranges.mean()) / weight.abs().amax(0).clamp_min(1e-6)).sqrt().clamp_min(1e-6)
        self.gain, self.shift = 1 / balance, -centre / balance
        self.offset = weight @ centre + (0 if linear.bias is None else linear.bias.detach())
        weight = weight * balance
        self.scales = weight.abs().amax(1).clamp_min(1e-12) / WEIGHT_STEPS
        self.zeros = torch.zeros(len(weight), dtype=torch.long)
        self.weight = (weight / self.scales[:, None]).round().to(torch.int8)  # T5 looks at its type
        self.packed = torch.ops.onednn.qlinear_prepack(self.weight, None) if has_kernels() else None

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        rows = torch.addcmul(self.shift, inputs.reshape(-1, inputs.shape[-1]), self.gain)
        scale = torch.maximum(rows.amax(1, True), -rows.amin(1, True)).clamp_min_(1e-12).div_(INPUT_STEPS)
        steps = rows.div_(scale).add_(INPUT_ZERO + 0.5).to(torch.uint8)
        product = self._product(steps)
        return torch.addcmul(self.offset, product, scale, out=product).view(*inputs.shape[:-1], -1)

    def _product(self, steps: torch.Tensor) -> torch.Tensor:
        if self.packed is None:  # the same sums in floats, so that a model trained in int8 predicts alike anywhere
            return (steps.float() - INPUT_ZERO) @ self.weight.float().T * self.scales
        return torch.ops.onednn.qlinear_pointwise(
            steps, 1.0, INPUT_ZERO, self.packed, self.scales, self.zeros, None, 1.0, 0, torch.float32, "none", [], ""
        )


def quantise(model: nn.Module, run_sample: Callable[[], object], exact_blocks: int) -> None:
    """Replace the linear layers of all but the first blocks. The sample is fixed, so no corpus shapes the model."""
    stacks = [module for module in model.modules() if isinstance(module, nn.ModuleList)]
    blocks = max(stacks, key=lambda stack: sum(w.numel() for w in stack.parameters()), default=nn.ModuleList())[
        exact_blocks:
    ]
    samples: dict[nn.Module, torch.Tensor] = {}

    def record(layer: nn.Module, inputs: tuple[torch.Tensor, ...]) -> None:
        samples[layer] = inputs[0].flatten(0, -2)

    hooks = [layer.register_forward_pre_hook(record) for layer in blocks.modules() if type(layer) is nn.Linear]
    run_sample()
    for hook in hooks:
        hook.remove()
    for parent in list(blocks.modules()):
        for name, child in parent.named_children():
            if isinstance(child, nn.Linear) and child in samples:
                setattr(parent, name, Int8Linear(child, samples[child]))
