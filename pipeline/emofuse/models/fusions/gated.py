"""The Gated Multimodal Unit (Arevalo et al., 2017, section 3.1)."""

import torch
from torch import nn

from emofuse.models.fusion import Fusion
from emofuse.models.sequences import Sequence


class Gated(Fusion):
    """h = sum of z_i * tanh(W_i x_i), where each gate z_i = sigmoid(W_zi [x_1, ..., x_k]) sees every modality.

    For two modalities the paper ties the gates: z and 1 - z.
    """

    def __init__(self, widths: list[int]) -> None:
        super().__init__(widths)
        self.hidden = nn.ModuleList(nn.Linear(width, self.width, bias=False) for width in widths)
        self.tied = len(widths) == 2
        self.gates = nn.Linear(sum(widths), (len(widths) - self.tied) * self.width, bias=False)

    def forward(self, sequences: list[Sequence]) -> torch.Tensor:
        vectors = [sequence.mean() for sequence in sequences]  # an absent one is zero, and so is its term
        hidden = torch.stack([layer(x) for layer, x in zip(self.hidden, vectors, strict=True)], 1).tanh()
        gates = self.gates(torch.cat(vectors, 1)).sigmoid().unflatten(1, (-1, self.width))
        return (hidden * (torch.cat([gates, 1 - gates], 1) if self.tied else gates)).sum(1)
