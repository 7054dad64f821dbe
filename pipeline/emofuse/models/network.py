"""A whole network: an encoder for each extractor, and then attention and fusion, or the MNN."""

import math
from dataclasses import dataclass

import torch
from torch import nn

from emofuse.models.avater import AttentionFusion
from emofuse.models.config import TIME_WAVES, ModelConfig
from emofuse.models.context import Threads
from emofuse.models.encoders import ENCODERS
from emofuse.models.mnn import Mnn
from emofuse.models.sequences import Sequence, join

BODIES = {"fusion": AttentionFusion, "mnn": Mnn}
PARTS = 5  # of a clip, over which attention weights are summed for the report


@dataclass
class Batch:
    """Each extractor's sequences, and its probe's scores as (clips, extractors, outputs), weighted by late fusion."""

    sequences: list[Sequence]
    scores: torch.Tensor
    threads: Threads | None = None


class Timing(nn.Module):
    """Scales and shifts each step by a learned function of its place in the clip, so even a mean knows their order."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(TIME_WAVES, 2 * width))

    def forward(self, sequence: Sequence) -> Sequence:
        if sequence.steps.shape[1] == 1:
            return sequence
        middles = sequence.weights.cumsum(1) - sequence.weights / 2
        waves = torch.cos(middles[..., None] * torch.arange(1, TIME_WAVES + 1, device=middles.device) * math.pi)
        scale, shift = (waves * (sequence.weights < 1)[..., None] @ self.weight).chunk(2, 2)  # a lone step has no place
        return Sequence(sequence.steps * (1 + scale) + shift, sequence.weights)


class Network(nn.Module):
    """A probe's scores are part of its own modality's steps, so every path to the answer goes through the body."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.config = config
        widths = [config.widths[given.modality] for given in config.inputs]
        self.encoders = nn.ModuleList(
            ENCODERS[given.encoder](given.width, width, config.dropout)
            for given, width in zip(config.inputs, widths, strict=True)
        )
        self.timing = nn.ModuleList(map(Timing, widths))
        self.evidence = nn.ModuleList(nn.Linear(config.outputs, width, bias=False) for width in widths if config.probes)
        self.body = BODIES[config.body](config)

    def forward(self, batch: Batch, with_attention: bool = False) -> tuple[torch.Tensor, dict[str, torch.Tensor]]:
        """Logits and, if asked for, each attention pair's weight on each fifth of the clip."""
        encoded: dict[str, list[Sequence]] = {modality: [] for modality in self.config.widths}
        for place, given in enumerate(self.config.inputs):
            sequence = self.timing[place](self.encoders[place](batch.sequences[place]))
            if self.config.probes:
                evidence = self.evidence[place](batch.scores[:, place, None])
                sequence = Sequence(sequence.steps + evidence, sequence.weights)
            encoded[given.modality].append(sequence)
        logits, attention = self.body({modality: join(parts) for modality, parts in encoded.items()}, batch.threads)
        pairs = attention.items() if with_attention else ()
        return logits, {pair: _by_part(weights.mean(), encoded[pair.partition(">")[2]]) for pair, weights in pairs}


def _by_part(attention: torch.Tensor, keys: list[Sequence]) -> torch.Tensor:
    """Spread each key's attention over the parts of the clip that it overlaps."""
    spans = torch.cat([key.weights for key in keys], 1)[..., None]
    ends = torch.cat([key.weights.cumsum(1) for key in keys], 1)[..., None]
    edges = torch.linspace(0, 1, PARTS + 1, device=attention.device)
    overlap = (torch.minimum(ends, edges[1:]) - torch.maximum(ends - spans, edges[:-1])).clamp_min(0)
    return (attention[..., None] * overlap / spans.clamp_min(1e-9)).sum(1)
