"""AVaTER's concatenation (section 4.5.2)."""

import torch
from torch import nn

from emofuse.models.fusion import Fusion
from emofuse.models.sequences import Sequence


class Concat(Fusion):
    """A learned vector stands for an absent input."""

    per_pair = True

    def __init__(self, widths: list[int]) -> None:
        super().__init__(widths)
        self.width = sum(widths)
        self.absent = nn.ParameterList(0.1 * torch.randn(width) for width in widths)

    def forward(self, sequences: list[Sequence]) -> torch.Tensor:
        pairs = zip(sequences, self.absent, strict=True)
        return torch.cat([sequence.mean().where(sequence.present[:, None], mark) for sequence, mark in pairs], 1)
