"""AVaTER's Hadamard product (section 4.5.4), over the inputs that a clip has."""

from functools import reduce

import torch

from emofuse.models.fusion import Fusion
from emofuse.models.sequences import Sequence


class Hadamard(Fusion):
    per_pair = True
    neutral = 1.0

    def forward(self, sequences: list[Sequence]) -> torch.Tensor:
        return reduce(torch.mul, [sequence.mean().where(sequence.present[:, None], 1) for sequence in sequences])
