"""Text encoders from transformers, giving a row per token."""

import math
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from transformers import AutoTokenizer

from emofuse.errors import UserError
from emofuse.extractors.base import Parts
from emofuse.extractors.pretrained import TorchExtractor, compact, load
from emofuse.hardware import Runtime
from emofuse.prepare.transcripts import Transcript

MOST_TOKENS = 256
STEP = 4  # lengths are rounded up to this
BATCH_TOKENS = {"cpu": 256, "cuda": 16384}


class Tokeniser:
    """The model's own tokenizer, safe to call from several threads."""

    def __init__(self, folder: Path) -> None:
        wrapper = AutoTokenizer.from_pretrained(folder)
        if len(wrapper) <= len(wrapper.all_special_ids):
            raise UserError(f"{folder} holds no tokenizer. Save it beside the model.")
        self.backend = wrapper.backend_tokenizer
        self.backend.no_truncation()
        self.backend.no_padding()
        self.backend.encode_special_tokens = True  # a typed "</s>" is text
        self.pad: int = wrapper.pad_token_id or 0
        self.whole = lru_cache(4096)(self._whole)

    def _whole(self, text: str) -> list[int]:
        return list(self.backend.encode(text).ids)

    def ids(self, text: str) -> list[int]:
        """With the start and end marks, cut to `MOST_TOKENS`."""
        ids = self.whole(text)
        return ids if len(ids) <= MOST_TOKENS else [*ids[: MOST_TOKENS - 1], ids[-1]]

    def length(self, text: str) -> int:
        """What a text is padded to."""
        return math.ceil(len(self.ids(text)) / STEP) * STEP

    def problem(self, text: str) -> str | None:
        return f"cut to its first {MOST_TOKENS} tokens" if len(self.whole(text)) > MOST_TOKENS else None


def padded(sequences: list[list[int]], length: int, filler: int) -> torch.Tensor:
    return torch.tensor([sequence + [filler] * (length - len(sequence)) for sequence in sequences])


def texts_a_batch(runtime: Runtime, length: int) -> int:
    return max(BATCH_TOKENS[runtime.device] // length, 1)


@torch.inference_mode()
def encode_texts(extractor: TorchExtractor, tokeniser: Tokeniser, texts: list[str], length: int) -> list[np.ndarray]:
    runtime, ids = extractor.runtime, [tokeniser.ids(text) for text in texts]
    if runtime.device == "cpu" and runtime.precision != "int8":
        # Floating-point kernels round differently at other sizes. Full batches keep a resumed run bit for bit.
        ids += ids[:1] * (extractor.batch_size(length) - len(ids))
    # An explicit mask of all positions keeps the attention kernel the same whether or not a batch has padding.
    mask = padded([[1] * len(row) for row in ids], length, 0).bool()[:, None, None, :].to(runtime.device)
    states = extractor.states(input_ids=padded(ids, length, tokeniser.pad).to(runtime.device), attention_mask=mask)
    features = compact(torch.stack(states).mean(0))
    return [features[row, : len(ids[row])] for row in range(len(texts))]


class Encoder(TorchExtractor):
    """The mean of the chosen layers, from the lightly normalised text."""

    def __init__(self, parts: Parts) -> None:
        super().__init__(parts, load(parts.weights, parts.spec.layers))
        self.tokeniser = Tokeniser(parts.weights)

    def shape(self, clip: Transcript) -> int:
        return self.tokeniser.length(clip.text)

    def batch_size(self, shape: int) -> int:
        return texts_a_batch(self.runtime, shape)

    def problem(self, clip: Transcript) -> str | None:
        return self.tokeniser.problem(clip.text)

    def encode(self, batch: list[Transcript]) -> list[np.ndarray]:
        return encode_texts(self, self.tokeniser, [clip.text for clip in batch], self.shape(batch[0]))
