"""BERT's layers on passages that lie end to end, so that no work goes into padding."""

from itertools import pairwise
from typing import Any

import torch
from torch import nn

from emofuse.extractors.text.dialogue import Passage, not_later

# Attention's cost grows with the square of a block, and each block costs a call. Short passages share one.
BLOCK_TOKENS = {"cpu": 96, "cuda": 512}


def run_packed(layers: nn.ModuleList, states: torch.Tensor, passages: list[Passage], past_only: bool) -> torch.Tensor:
    """`states` is (tokens, width), for one passage after another, and so is the result."""
    blocks = in_groups(passages, BLOCK_TOKENS[states.device.type])
    masks = [_mask(passages[block], past_only).to(states) for block in blocks]
    for layer in layers:
        states = _layer(layer, states, masks)
    return states


def in_groups(passages: list[Passage], tokens: int) -> list[slice]:
    """Neighbours, in groups of at most so many tokens. A longer passage stands alone."""
    starts, used = [], tokens
    for number, passage in enumerate(passages):
        if used + len(passage.ids) > tokens:
            starts.append(number)
            used = 0
        used += len(passage.ids)
    return [slice(*ends) for ends in pairwise([*starts, len(passages)])]


def _mask(block: list[Passage], past_only: bool) -> torch.Tensor:
    """What is added to the attention scores."""
    numbers = torch.tensor([number for number, passage in enumerate(block) for _ in passage.ids])
    allowed = numbers == numbers[:, None]
    if past_only:
        allowed &= not_later(torch.tensor([turn for passage in block for turn in passage.turns]))
    return torch.where(allowed, 0.0, -torch.inf)


def _layer(layer: Any, states: torch.Tensor, masks: list[torch.Tensor]) -> torch.Tensor:
    """On a CPU, plain products train up to four times as fast in bfloat16 as torch's fused attention does."""
    attention, sizes = layer.attention.self, [len(mask) for mask in masks]
    heads, scale = attention.num_attention_heads, attention.attention_head_size**-0.5
    queries, keys, values = (
        [block.transpose(0, 1).contiguous() for block in project(states).unflatten(1, (heads, -1)).split(sizes)]
        for project in (attention.query, attention.key, attention.value)
    )
    attended = [
        (torch.baddbmm(mask, query, key.mT, alpha=scale).softmax(2) @ value).transpose(0, 1)
        for mask, query, key, value in zip(masks, queries, keys, values, strict=True)
    ]
    output: torch.Tensor = layer.feed_forward_chunk(layer.attention.output(torch.cat(attended).flatten(1), states))
    return output
