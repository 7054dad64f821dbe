"""A whole model: encoders, then attention fusion or the MNN, added to a blend of linear probes."""

from dataclasses import dataclass

import torch
from torch import nn

from emofuse.networks.blueprint import Blueprint
from emofuse.networks.context import Threads
from emofuse.networks.encoders import ENCODERS
from emofuse.networks.fusion import AttentionFusion
from emofuse.networks.mnn import Mnn
from emofuse.networks.sequences import Sequence, join

BODIES = {"fusion": AttentionFusion, "mnn": Mnn}
PARTS = 5  # of a clip, over which attention weights are summed for the report


@dataclass
class Batch:
    """By extractor: its rows, and its probe's class scores if probes are used."""

    sequences: dict[str, Sequence]
    scores: dict[str, torch.Tensor]
    threads: Threads | None = None


class Classifier(nn.Module):
    """With probes, the network starts at zero and learns what they miss, so it begins as good as they are."""

    trust: torch.Tensor
    prior: torch.Tensor
    temperature: torch.Tensor

    def __init__(self, plan: Blueprint) -> None:
        super().__init__()
        self.plan = plan
        self.encoders = nn.ModuleList(
            ENCODERS[s.encoder](s.width, plan.widths[s.modality], plan.dropout) for s in plan.streams
        )
        self.evidence = nn.ModuleList(
            nn.Linear(plan.classes, plan.widths[s.modality], bias=False) for s in plan.streams if plan.probes
        )
        self.body = BODIES[plan.body](plan)
        # Each subset of the modalities has a blend of its own, in the row that has a bit set for each.
        self.register_buffer("trust", torch.zeros(2 ** len(plan.widths), len(plan.streams)))
        self.register_buffer("prior", torch.zeros(2 ** len(plan.widths), plan.classes))
        self.register_buffer("temperature", torch.ones(()))
        if plan.probes:
            for weight in self.body.get_submodule("output").parameters():
                nn.init.zeros_(weight)

    def forward(self, batch: Batch) -> tuple[torch.Tensor, dict[str, torch.Tensor]]:
        """Logits, and each attention pair's weight on each fifth of the clip."""
        encoded: dict[str, list[Sequence]] = {modality: [] for modality in self.plan.widths}
        subset = torch.zeros((), dtype=torch.long, device=self.prior.device)
        for stream in self.plan.streams:
            subset = subset | batch.sequences[stream.name].present * self.plan.bit(stream)
        base, trust = self.prior[subset], self.trust[subset]
        for place, stream in enumerate(self.plan.streams):
            sequence = self.encoders[place](batch.sequences[stream.name])
            if self.plan.probes:
                scores = trust[:, place, None] * batch.scores[stream.name] * sequence.present[:, None]
                sequence = Sequence(sequence.rows + self.evidence[place](scores)[:, None], sequence.shares)
                base = base + scores
            encoded[stream.modality].append(sequence)
        logits, looks = self.body({modality: join(parts) for modality, parts in encoded.items()}, batch.threads)
        if not self.training:
            looks = {pair: _by_part(weights, encoded[pair.partition(">")[2]]) for pair, weights in looks.items()}
        return (base + logits) / self.temperature, looks


def _by_part(weights: torch.Tensor, keys: list[Sequence]) -> torch.Tensor:
    """Spread each key's weight over the parts of the clip that it overlaps."""
    shares = torch.cat([key.shares for key in keys], 1)[..., None]
    ends = torch.cat([key.shares.cumsum(1) for key in keys], 1)[..., None]
    edges = torch.linspace(0, 1, PARTS + 1, device=weights.device)
    overlap = (torch.minimum(ends, edges[1:]) - torch.maximum(ends - shares, edges[:-1])).clamp_min(0)
    return (weights[..., None] * overlap / shares.clamp_min(1e-9)).sum(1)
