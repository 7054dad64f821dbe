"""AVaTER's four fusions (section 4.5), and its whole model (section 4.6)."""

import torch
from torch import nn

from emofuse.networks.attention import PAIRS, CrossAttention
from emofuse.networks.blueprint import Blueprint
from emofuse.networks.context import DialogueContext, Threads
from emofuse.networks.sequences import Sequence


class Fuse(nn.Module):
    """Combines the vectors that a clip has. Concatenation marks an absent one with a learned vector."""

    def __init__(self, method: str, widths: list[int]) -> None:
        super().__init__()
        self.method = method
        self.width = sum(widths) if method == "concat" else widths[0]
        self.absent = nn.ParameterList(0.1 * torch.randn(width) for width in widths if method == "concat")

    def forward(self, vectors: list[torch.Tensor], present: list[torch.Tensor]) -> torch.Tensor:
        if self.method == "concat":  # 4.5.2
            return torch.cat(
                [v.where(has[:, None], mark) for v, has, mark in zip(vectors, present, self.absent, strict=True)], 1
            )
        stacked, has = torch.stack(vectors), torch.stack(present)[..., None]
        if self.method == "hadamard":  # 4.5.4
            return stacked.where(has, 1).prod(0)
        total = stacked.where(has, 0).sum(0)  # 4.5.1
        return total if self.method == "sum" else total / has.sum(0).clamp_min(1)  # 4.5.3


class AttentionFusion(nn.Module):
    """Normalise each modality, attend pair by pair, fuse, classify. With one modality, it is a unimodal classifier."""

    def __init__(self, plan: Blueprint) -> None:
        super().__init__()
        widths = plan.widths
        pairs = [pair for pair in PAIRS[plan.attention] if set(pair) <= set(widths)]
        # `forward` and `reverse` each leave one modality that never asks. Its clips still count where it is alone.
        self.silent = [modality for modality in widths if pairs and all(asking != modality for asking, _ in pairs)]
        self.norms = nn.ModuleDict({modality: nn.LayerNorm(width) for modality, width in widths.items()})
        self.attention = CrossAttention(pairs, max(widths.values()), plan.residual)
        self.fuse = Fuse(plan.fusion, [widths[asking] for asking, _ in pairs] or list(widths.values()))
        self.context = DialogueContext(self.fuse.width, plan.context)
        hidden = 2 * min(max(widths.values()), 128)
        self.hidden = nn.Sequential(nn.Dropout(plan.dropout), nn.Linear(self.fuse.width, hidden), nn.GELU())
        self.output = nn.Linear(hidden, plan.classes)

    def forward(
        self, sequences: dict[str, Sequence], threads: Threads | None
    ) -> tuple[torch.Tensor, dict[str, torch.Tensor]]:
        normal = {
            name: Sequence(norm(sequences[name].rows), sequences[name].shares) for name, norm in self.norms.items()
        }
        attended, looks = self.attention(normal)
        parts = attended or list(normal.values())
        vectors, present = [part.mean() for part in parts], [part.present for part in parts]
        for place, (_, asked) in enumerate(self.attention.pairs):
            if asked in self.silent:
                vectors[place] = vectors[place].where(present[place][:, None], normal[asked].mean())
                present[place] = present[place] | normal[asked].present
        return self.output(self.hidden(self.context(self.fuse(vectors, present), threads))), looks
