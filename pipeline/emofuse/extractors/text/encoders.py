"""Text encoders from transformers, giving a row per token."""

import math
from typing import Any

import numpy as np
import torch
from transformers import AutoTokenizer

from emofuse.errors import UserError
from emofuse.extractors.base import Parts
from emofuse.extractors.pretrained import BERTS, TorchExtractor, compact, load
from emofuse.extractors.text.tokens import Tokens
from emofuse.hardware import Runtime
from emofuse.prepare.transcripts import Transcript

STEP = 4  # lengths are rounded up to this
BATCH_TOKENS = {"cpu": 256, "cuda": 16384}


def takes_any_mask(model: Any) -> bool:
    """Other encoders build masks of their own, or let padding through by convolution, so they are never padded."""
    config = model.config
    # Eager attention would add a boolean mask to its scores.
    return config.model_type in BERTS and config._attn_implementation == "sdpa" and not getattr(config, "is_decoder", 0)


class Tokeniser(Tokens):
    """The model's own tokenizer, as transformers sets it up."""

    def __init__(self, parts: Parts, model: Any) -> None:
        wrapper = AutoTokenizer.from_pretrained(parts.weights)
        if len(wrapper) <= len(wrapper.all_special_ids):
            raise UserError(f"{parts.weights} holds no tokenizer. Save it beside the model.")
        if not hasattr(wrapper, "backend_tokenizer"):
            raise UserError(
                f"{parts.spec.model} has no fast tokenizer (a tokenizer.json), which {parts.spec.name} needs."
            )
        self.pad: int = wrapper.pad_token_id or 0
        self.pads = takes_any_mask(model) or parts.spec.version_1
        positions = getattr(model.config, "max_position_embeddings", 0)
        # RoBERTa numbers its positions from after the padding's id. Rounding down leaves room for padding.
        reserved = (getattr(getattr(model, "embeddings", None), "padding_idx", None) or -1) + 1
        super().__init__(
            wrapper.backend_tokenizer, (positions - reserved) // STEP * STEP if positions > 0 else math.inf
        )

    def length(self, text: str) -> int:
        """What a text is padded to."""
        return math.ceil(len(self.ids(text)) / STEP) * STEP if self.pads else len(self.ids(text))


def padded(sequences: list[list[int]], length: int, filler: int) -> torch.Tensor:
    return torch.tensor([sequence + [filler] * (length - len(sequence)) for sequence in sequences])


def texts_a_batch(runtime: Runtime, length: int) -> int:
    return max(BATCH_TOKENS[runtime.device] // max(length, 1), 1)


@torch.inference_mode()
def encode_texts(extractor: TorchExtractor, tokeniser: Tokeniser, texts: list[str], length: int) -> list[np.ndarray]:
    runtime, ids = extractor.runtime, [tokeniser.ids(text) for text in texts]
    if runtime.device == "cpu" and runtime.precision != "int8":
        # Floating-point kernels round differently at other sizes. Full batches keep a resumed run bit for bit.
        ids += ids[:1] * (extractor.batch_size(length) - len(ids))
    mask = padded([[1] * len(row) for row in ids], length, 0).to(runtime.device)
    if tokeniser.pads:  # a 4-D mask keeps the attention kernel the same whether or not a batch has padding
        mask = mask.bool()[:, None, None, :]
    states = extractor.states(input_ids=padded(ids, length, tokeniser.pad).to(runtime.device), attention_mask=mask)
    features = compact(torch.stack(states).mean(0))
    return [features[row, : len(ids[row])] for row in range(len(texts))]


class Encoder(TorchExtractor):
    """The mean of the chosen layers, from the lightly normalised text."""

    def __init__(self, parts: Parts) -> None:
        super().__init__(parts, load(parts))
        self.tokeniser = Tokeniser(parts, self.model)

    def shape(self, clip: Transcript) -> int:
        return self.tokeniser.length(clip.text)

    def batch_size(self, shape: int) -> int:
        return texts_a_batch(self.runtime, shape)

    def problem(self, clip: Transcript) -> str | None:
        return self.tokeniser.problem(clip.text)

    def encode(self, batch: list[Transcript]) -> list[np.ndarray]:
        return encode_texts(self, self.tokeniser, [clip.text for clip in batch], self.shape(batch[0]))
