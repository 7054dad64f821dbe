"""Linear layers in 8-bit integers, for torch models on CPUs without bfloat16."""

from collections.abc import Callable

import torch
from torch import nn

from emofuse.extractors.quantisation import quantise_weights

INPUT_STEPS, INPUT_ZERO = 127, 128


def has_kernels() -> bool:
    return torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")


class Int8Linear(nn.Module):
    """oneDNN's integer product, with a scale for each token.

    PyTorch's dynamic quantisation shares one scale across the batch, so a clip would depend on its batch mates.
    """

    def __init__(self, linear: nn.Linear, sample: torch.Tensor) -> None:
        super().__init__()
        bias = 0 if linear.bias is None else linear.bias.detach().numpy()
        layer = quantise_weights(linear.weight.detach().numpy(), bias, sample.numpy())
        # T5 looks at the type of `weight`.
        self.gain, self.shift, self.weight, self.scales, self.offset = map(torch.from_numpy, layer)
        self.zeros = torch.zeros(len(self.weight), dtype=torch.long)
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
