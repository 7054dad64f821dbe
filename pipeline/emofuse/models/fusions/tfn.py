"""The Tensor Fusion Network's fusion layer (Zadeh et al., 2017, section 4.2)."""

import torch
from torch import nn

from emofuse.models.fusion import Fusion
from emofuse.models.sequences import Sequence

MOST_CELLS = 1100  # of the tensor, which grows exponentially with the number of modalities


class TensorFusion(Fusion):
    """The outer product of each modality's embedding with a 1 appended, which holds every order of interaction."""

    def __init__(self, widths: list[int]) -> None:
        super().__init__(widths)
        size = min(int(MOST_CELLS ** (1 / len(widths))) - 1, *widths)
        self.embeddings = nn.ModuleList(nn.Linear(width, size, bias=False) for width in widths)
        self.width = (size + 1) ** len(widths)

    def forward(self, sequences: list[Sequence]) -> torch.Tensor:
        tensor = sequences[0].steps.new_ones(len(sequences[0].steps), 1)
        for embedding, sequence in zip(self.embeddings, sequences, strict=True):
            extended = nn.functional.pad(embedding(sequence.mean()), (0, 1), value=1)
            tensor = (tensor[:, :, None] * extended[:, None]).flatten(1)
        return tensor
