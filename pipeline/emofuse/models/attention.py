"""AVaTER's pairwise cross-modal attention (section 4.4)."""

import torch
from torch import nn

from emofuse.models.sequences import Sequence

FORWARD = (("audio", "video"), ("audio", "text"), ("video", "text"))  # (query, key and value)
REVERSE = tuple((key, query) for query, key in FORWARD)
PAIRS = {"both": FORWARD + REVERSE, "forward": FORWARD, "reverse": REVERSE, "none": ()}


def attend(
    queries: torch.Tensor, keys: torch.Tensor, values: torch.Tensor, mask: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    """Equations 5 to 7, over the keys that `mask` allows. A clip with no key gets no weight at all."""
    scores = queries @ keys.mT  # (5)
    weights = scores.masked_fill(~mask[:, None], torch.finfo(scores.dtype).min).softmax(2) * mask[:, None]  # (6)
    return weights @ values, weights  # (7)


class CrossAttention(nn.Module):
    """One W_Q, W_K and W_V per modality, shared by its pairs, as in equations 2 to 4 and 8 to 10."""

    def __init__(self, pairs: list[tuple[str, str]], width: int, residual: bool) -> None:
        super().__init__()
        self.pairs, self.residual = pairs, residual
        self.query, self.key, self.value = (
            nn.ModuleDict(
                {modality: nn.Linear(width, width, bias=False) for modality in dict.fromkeys(p[side] for p in pairs)}
            )
            for side in (0, 1, 1)
        )
        for weight in self.query.parameters():
            # Equation 5 doesn't divide by the root of the width, so W_Q starts that much smaller.
            weight.data /= width**0.5

    def forward(self, sequences: dict[str, Sequence]) -> tuple[list[Sequence], dict[str, Sequence]]:
        """Each pair's attended sequence, and the weights that each of its queries gave the keys."""
        queries = {modality: layer(sequences[modality].steps) for modality, layer in self.query.items()}  # (2)
        keys = {modality: layer(sequences[modality].steps) for modality, layer in self.key.items()}  # (3)
        values = {modality: layer(sequences[modality].steps) for modality, layer in self.value.items()}  # (4)
        results, attention = [], {}
        for asking, asked in self.pairs:
            own, other = sequences[asking], sequences[asked]
            steps, weights = attend(queries[asking], keys[asked], values[asked], other.mask)
            # With nothing to attend to, the asking modality speaks for itself.
            steps = own.steps + steps if self.residual else torch.where(other.present[:, None, None], steps, own.steps)
            results.append(Sequence(steps, own.weights))
            attention[f"{asking}>{asked}"] = Sequence(weights, own.weights)
        return results, attention
