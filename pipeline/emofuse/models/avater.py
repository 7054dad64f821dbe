"""AVaTER's whole model (section 4.6), with any fusion."""

import torch
from torch import nn

from emofuse.models import fusion
from emofuse.models.attention import PAIRS, CrossAttention
from emofuse.models.config import ModelConfig
from emofuse.models.context import DialogueContext, Threads
from emofuse.models.sequences import Sequence, join


class AttentionFusion(nn.Module):
    """Normalise each modality, attend pair by pair, fuse, classify. With one modality, it is a unimodal classifier."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        widths, kind = config.widths, fusion.named(config.fusion)
        pairs = [pair for pair in PAIRS[config.attention] if set(pair) <= set(widths)]
        given = [asking for asking, _ in pairs] if pairs and kind.per_pair else list(widths)
        norms = {modality: nn.LayerNorm(width) for modality, width in widths.items()}
        for norm in norms.values() if kind.neutral else ():
            nn.init.constant_(norm.bias, kind.neutral)
            nn.init.constant_(norm.weight, 1 / len(given))
        self.norms = nn.ModuleDict(norms)
        self.attention = CrossAttention(pairs, max(widths.values()), config.residual)
        self.fuse = kind([widths[modality] for modality in given])
        self.context = DialogueContext(self.fuse.width, config.context)
        hidden = 2 * min(max(widths.values()), 128)
        self.hidden = nn.Sequential(nn.Dropout(config.dropout), nn.Linear(self.fuse.width, hidden), nn.GELU())
        self.output = nn.Linear(hidden, config.outputs)

    def forward(
        self, sequences: dict[str, Sequence], threads: Threads | None
    ) -> tuple[torch.Tensor, dict[str, Sequence]]:
        normal = {
            name: Sequence(norm(sequences[name].steps), sequences[name].weights) for name, norm in self.norms.items()
        }
        attended, attention = self.attention(normal)
        parts = (self._by_pair if self.fuse.per_pair and attended else self._by_modality)(normal, attended)
        return self.output(self.hidden(self.context(self.fuse(parts), threads))), attention

    def _by_pair(self, normal: dict[str, Sequence], attended: list[Sequence]) -> list[Sequence]:
        """`forward` and `reverse` each leave a modality that never asks. It stands in for an asker that is absent."""
        askers, parts = {asking for asking, _ in self.attention.pairs}, []
        for (_, asked), result in zip(self.attention.pairs, attended, strict=True):
            steps, weights = normal[asked]
            parts.append(
                result if asked in askers else join([result, Sequence(steps, weights * ~result.present[:, None])])
            )
        return parts

    def _by_modality(self, normal: dict[str, Sequence], attended: list[Sequence]) -> list[Sequence]:
        """The mean of the pairs in which a modality asks."""
        parts = []
        for modality, own in normal.items():
            steps = [
                result.steps for pair, result in zip(self.attention.pairs, attended, strict=True) if pair[0] == modality
            ]
            parts.append(Sequence(torch.stack(steps).mean(0), own.weights) if steps else own)
        return parts
