"""A passage of a dialogue as one sequence of tokens, and which of them each turn may see."""

from typing import NamedTuple

import torch

from emofuse.extractors.text.encoders import Tokeniser, padded
from emofuse.extractors.text.passages import Turn

PASSAGE_TOKENS = 512
PADDING = -1  # in place of a turn's number


class Passage(NamedTuple):
    """`turns` has the number of each token's turn."""

    ids: tuple[int, ...]
    turns: tuple[int, ...]


def visible(turn: Turn, tokeniser: Tokeniser, past_only: bool) -> Turn:
    """Where a mask can't be trusted to hide later turns, they are cut off, and each turn takes a pass of its own."""
    return Turn(turn.passage[: turn.position + 1], turn.position) if past_only and not tokeniser.pads else turn


def tokenise(tokeniser: Tokeniser, lines: tuple[str, ...]) -> Passage:
    pieces = [tokeniser.ids(line)[tokeniser.start_marks if turn else 0 :] for turn, line in enumerate(lines)]
    ids = [id for piece in pieces for id in piece]
    turns = [turn for turn, piece in enumerate(pieces) for _ in piece]
    most = int(min(PASSAGE_TOKENS, tokeniser.positions))
    return Passage(tuple(ids[:most]), tuple(turns[:most]))


def not_later(turns: torch.Tensor) -> torch.Tensor:
    """(..., queries, keys): whether the key's turn is the query's own or an earlier one."""
    return turns[..., None, :] <= turns.clamp_min(0)[..., None]


def model_inputs(
    passages: list[Passage], length: int, tokeniser: Tokeniser, past_only: bool, device: str
) -> tuple[torch.Tensor, torch.Tensor]:
    """Token ids and an attention mask, padded to `length`."""
    turns = padded([list(passage.turns) for passage in passages], length, PADDING).to(device)
    mask = (turns != PADDING)[:, None, None, :] if tokeniser.pads else (turns != PADDING).long()
    if past_only and tokeniser.pads:
        mask = mask & not_later(turns)[:, None]
    return padded([list(passage.ids) for passage in passages], length, tokeniser.pad).to(device), mask
