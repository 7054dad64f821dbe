"""AVaTER's average (section 4.5.3), over the inputs that a clip has."""

import torch

from emofuse.models.fusion import Fusion
from emofuse.models.sequences import Sequence


class Average(Fusion):
    per_pair = True

    def forward(self, sequences: list[Sequence]) -> torch.Tensor:
        count = torch.stack([sequence.present for sequence in sequences]).sum(0).clamp_min(1)
        return torch.stack([sequence.mean() for sequence in sequences]).sum(0) / count[:, None]
