"""Reading a turn in the light of the turns around it."""

from typing import NamedTuple, cast

import torch
from torch import nn

from emofuse.models.encoders import both_ways

MOST_HIDDEN = 128


class Threads(NamedTuple):
    """Positions in the batch, in order of turn and padded with -1: a row per dialogue, and per speaker within one."""

    dialogues: torch.Tensor
    speakers: torch.Tensor


class DialogueContext(nn.Module):
    """Adds to each turn what one LSTM makes of the dialogue, and another of its speaker's own turns."""

    def __init__(self, width: int, direction: str) -> None:
        super().__init__()
        hidden, ways = min(width, MOST_HIDDEN), {"none": 0, "past": 1, "both": 2}[direction]
        self.readers = nn.ModuleList(
            nn.ModuleList(nn.LSTM(width, hidden, batch_first=True) for _ in range(ways))
            for _ in range(2 if ways else 0)
        )
        self.out = nn.Linear(2 * ways * hidden, width) if ways else nn.Identity()

    def forward(self, turns: torch.Tensor, threads: Threads | None) -> torch.Tensor:
        if not self.readers or threads is None:
            return turns
        readings = []
        for reader, order in zip(self.readers, threads, strict=True):
            ahead, *back = cast(list[nn.LSTM], reader)
            mask, steps = order >= 0, turns[order]
            states = both_ways(ahead, back[0], steps, mask) if back else ahead(steps)[0].float()
            readings.append(states.new_zeros(len(turns), states.shape[2]).index_put((order[mask],), states[mask]))
        result: torch.Tensor = turns + self.out(torch.cat(readings, 1))
        return result
