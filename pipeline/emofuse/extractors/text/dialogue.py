"""A passage of a dialogue as one sequence of tokens, and which of them each turn may see."""

from dataclasses import dataclass
from typing import Any

import torch

from emofuse.extractors.text.encoders import Tokeniser, padded
from emofuse.extractors.text.passages import Turn

PASSAGE_TOKENS = 512
IGNORED = -100


@dataclass
class Passage:
    """`owners` gives the turn of each token, and `labels` the class of each turn."""

    ids: list[int]
    owners: list[int]
    labels: list[int]


def visible(turn: Turn, tokeniser: Tokeniser, past_only: bool) -> Turn:
    """Where a mask can't be trusted to hide later turns, they are cut off, and each turn takes a pass of its own."""
    return Turn(turn.passage[: turn.position + 1], turn.position) if past_only and not tokeniser.pads else turn


def tokenise(tokeniser: Tokeniser, lines: tuple[str, ...]) -> Passage:
    pieces = [tokeniser.ids(line)[tokeniser.start_marks if turn else 0 :] for turn, line in enumerate(lines)]
    ids = [id for piece in pieces for id in piece]
    owners = [turn for turn, piece in enumerate(pieces) for _ in piece]
    most = int(min(PASSAGE_TOKENS, tokeniser.positions))
    return Passage(ids[:most], owners[:most], [IGNORED] * len(lines))


def read(
    model: Any, passages: list[Passage], tokeniser: Tokeniser, past_only: bool
) -> tuple[torch.Tensor, torch.Tensor]:
    """The last layer, and each position's turn (-1 for padding)."""
    length = max(len(passage.ids) for passage in passages)
    owners = padded([passage.owners for passage in passages], length, -1).to(model.device)
    mask = (owners >= 0)[:, None, None, :] if tokeniser.pads else (owners >= 0).long()
    if past_only and tokeniser.pads:
        mask = mask & (owners[:, None, None, :] <= owners.clamp_min(0)[:, None, :, None])
    ids = padded([passage.ids for passage in passages], length, tokeniser.pad).to(model.device)
    return model(input_ids=ids, attention_mask=mask).last_hidden_state.float(), owners
