"""A batch of padded sequences."""

from typing import NamedTuple

import torch


class Sequence(NamedTuple):
    """`steps` is (clips, steps, width). `weights` (clips, steps) is each step's part in the mean: 0 on padding."""

    steps: torch.Tensor
    weights: torch.Tensor

    @classmethod
    def of(cls, steps: torch.Tensor, mask: torch.Tensor) -> Sequence:
        return cls(steps, mask / mask.sum(1, keepdim=True).clamp_min(1))

    @property
    def mask(self) -> torch.Tensor:
        """True for real steps."""
        return self.weights > 0

    @property
    def present(self) -> torch.Tensor:
        """True for clips that have any step."""
        return self.mask.any(1)

    def mean(self) -> torch.Tensor:
        """(clips, width), with zeros for a clip that has no step."""
        return (self.weights[..., None] * self.steps).sum(1)

    def packed(self) -> Sequence:
        """The real steps first and in order, and then zeros."""
        order = self.mask.to(torch.uint8).argsort(dim=1, descending=True, stable=True)
        steps = (self.steps * self.mask[..., None]).take_along_dim(order[..., None], 1)
        return Sequence(steps, self.weights.take_along_dim(order, 1))


def join(sequences: list[Sequence]) -> Sequence:
    """Put sequences end to end. Each counts equally in the mean, however long it is."""
    if len(sequences) == 1:
        return sequences[0]
    weights = torch.cat([sequence.weights for sequence in sequences], 1)
    steps = torch.cat([sequence.steps for sequence in sequences], 1)
    return Sequence(steps, weights / weights.sum(1, True).clamp_min(1))
