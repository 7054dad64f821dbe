"""A batch of padded sequences."""

from typing import NamedTuple

import torch


class Sequence(NamedTuple):
    """`rows` is (clips, steps, width). `shares` (clips, steps) weighs each step in the mean: 0 on padding."""

    rows: torch.Tensor
    shares: torch.Tensor

    @classmethod
    def of(cls, rows: torch.Tensor, mask: torch.Tensor) -> "Sequence":
        return cls(rows, mask / mask.sum(1, keepdim=True).clamp_min(1))

    @property
    def mask(self) -> torch.Tensor:
        return self.shares > 0

    @property
    def present(self) -> torch.Tensor:
        return self.mask.any(1)

    def mean(self) -> torch.Tensor:
        return (self.shares[:, None] @ self.rows)[:, 0]


def join(sequences: list[Sequence]) -> Sequence:
    """Put several extractors' sequences end to end. Each counts equally in the mean, however long it is."""
    if len(sequences) == 1:
        return sequences[0]
    shares = torch.cat([sequence.shares for sequence in sequences], 1)
    return Sequence(torch.cat([sequence.rows for sequence in sequences], 1), shares / shares.sum(1, True).clamp_min(1))
