"""AVaTER's summation (section 4.5.1)."""

import torch

from emofuse.models.fusion import Fusion
from emofuse.models.sequences import Sequence


class Sum(Fusion):
    per_pair = True

    def forward(self, sequences: list[Sequence]) -> torch.Tensor:
        return torch.stack([sequence.mean() for sequence in sequences]).sum(0)
