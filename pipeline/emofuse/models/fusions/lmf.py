"""Low-rank Multimodal Fusion (Liu et al., 2018, section 3.2)."""

from functools import reduce

import torch
from torch import nn

from emofuse.models.fusion import Fusion
from emofuse.models.sequences import Sequence

RANK = 4


class LowRankFusion(Fusion):
    """A linear map of TFN's tensor, whose weight is a sum of `RANK` outer products, without building either.

    A factor's bias is its row for the 1 that is appended to each vector.
    """

    def __init__(self, widths: list[int]) -> None:
        super().__init__(widths)
        factors = [nn.Linear(width, RANK * self.width) for width in widths]
        for factor in factors:
            nn.init.ones_(factor.bias)  # so that each modality's own term starts as strong as the interactions
        self.factors = nn.ModuleList(factors)
        self.bias = nn.Parameter(-torch.ones(self.width))

    def forward(self, sequences: list[Sequence]) -> torch.Tensor:
        terms = [factor(sequence.mean()) for factor, sequence in zip(self.factors, sequences, strict=True)]
        return reduce(torch.mul, terms).unflatten(1, (RANK, self.width)).mean(1) + self.bias
