"""A text's token ids, cut to what a model reads."""

from functools import lru_cache
from typing import Any

MOST_TOKENS = 256


class Tokens:
    """Wraps a `tokenizers.Tokenizer` for a model with so many `positions`. Safe to call from several threads."""

    def __init__(self, backend: Any, positions: float) -> None:
        self.backend, self.positions = backend, positions
        self.backend.no_truncation()
        self.backend.no_padding()
        self.backend.encode_special_tokens = True  # a typed "</s>" is text
        marks = self.backend.encode("a").special_tokens_mask
        self.start_marks, self.end_marks = marks.index(0), marks[::-1].index(0)
        self.most = int(min(MOST_TOKENS, positions))
        self.whole = lru_cache(4096)(self._whole)

    def _whole(self, text: str) -> list[int]:
        return list(self.backend.encode(text).ids)

    def ids(self, text: str) -> list[int]:
        """With the start and end marks, cut to `most`."""
        ids = self.whole(text)
        return ids if len(ids) <= self.most else ids[: self.most - self.end_marks] + ids[len(ids) - self.end_marks :]

    def problem(self, text: str) -> str | None:
        return f"cut to its first {self.most} tokens" if len(self.whole(text)) > self.most else None
