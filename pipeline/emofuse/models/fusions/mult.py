"""The Multimodal Transformer, MulT (Tsai et al., 2019, section 3), with one layer in each transformer."""

from itertools import permutations

import torch
from torch import nn

from emofuse.models.attention import attend
from emofuse.models.fusion import Fusion
from emofuse.models.sequences import Sequence

HEADS = 2


def positional_embedding(steps: int, width: int, device: torch.device) -> torch.Tensor:
    """The sines and cosines of Vaswani et al. (appendix A)."""
    rates = 10_000 ** -(torch.arange(0, width, 2, device=device) / width)
    angles = torch.arange(steps, device=device)[:, None] * rates
    return torch.stack([angles.sin(), angles.cos()], 2).flatten(1)


class Block(nn.Module):
    """A crossmodal attention block (equations 1 and 4). Given one sequence twice, it is self-attention."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm, self.second_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.query, self.key, self.value, self.out = (nn.Linear(width, width) for _ in range(4))
        self.feed_forward = nn.Sequential(nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, width))

    def forward(self, target: torch.Tensor, source: Sequence) -> torch.Tensor:
        own, other = self.norm(target), self.norm(source.steps)
        queries, keys, values = (
            steps.unflatten(2, (HEADS, -1)).transpose(1, 2).flatten(0, 1)
            for steps in (self.query(own), self.key(other), self.value(other))
        )
        mask = source.mask.repeat_interleave(HEADS, 0)
        heads, _ = attend(queries / queries.shape[2] ** 0.5, keys, values, mask)
        attended = self.second_norm(own + self.out(heads.unflatten(0, (-1, HEADS)).transpose(1, 2).flatten(2)))
        return attended + self.feed_forward(attended)


class MultimodalTransformer(Fusion):
    """Each modality attends to each other one, and then to itself. The last steps are concatenated."""

    learning_rate = 0.2  # at the rate that suits the shallow fusions, a transformer stays at chance on a hard task

    def __init__(self, widths: list[int]) -> None:
        super().__init__(widths)
        width, others = widths[0], len(widths) - 1
        self.convolutions = nn.ModuleList(nn.Conv1d(width, width, 3, padding=1, bias=False) for _ in widths)
        self.crossmodal = nn.ModuleDict({f"{b}>{a}": Block(width) for a, b in permutations(range(len(widths)), 2)})
        self.memories = nn.ModuleList(Block(others * width) for _ in widths)
        self.width = len(widths) * others * width

    def forward(self, sequences: list[Sequence]) -> torch.Tensor:
        inputs = []
        for convolution, sequence in zip(self.convolutions, map(Sequence.packed, sequences), strict=True):
            steps = convolution(sequence.steps.mT).mT  # (2)
            positions = positional_embedding(steps.shape[1], steps.shape[2], steps.device)
            inputs.append(
                Sequence(steps * steps.shape[2] ** 0.5 + positions, sequence.weights)
            )  # (3), scaled as in their code
        ends = []
        for a, (target, memory) in enumerate(zip(inputs, self.memories, strict=True)):
            adapted = [self.crossmodal[f"{b}>{a}"](target.steps, source) for b, source in enumerate(inputs) if b != a]
            steps = torch.cat(adapted, 2)
            last = steps.take_along_dim((target.mask.sum(1) - 1).clamp_min(0)[:, None, None], 1)
            ends.append(memory(last, Sequence(steps, target.weights))[:, 0] * target.present[:, None])
        return torch.cat(ends, 1)
