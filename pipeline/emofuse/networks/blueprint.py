"""A model's dimensions, which are saved beside its weights."""

from dataclasses import dataclass
from typing import NamedTuple


class Stream(NamedTuple):
    """One extractor's way into a model."""

    name: str
    modality: str
    encoder: str
    width: int


@dataclass(frozen=True)
class Blueprint:
    body: str  # fusion or mnn
    streams: tuple[Stream, ...]
    widths: dict[str, int]  # of each modality, once encoded
    classes: int
    fusion: str = "concat"
    attention: str = "none"
    context: str = "none"
    sizes: str = "light"
    residual: bool = True
    probes: bool = True
    dropout: float = 0

    def bit(self, stream: Stream) -> int:
        """The bit that stands for a stream's modality in a subset's number."""
        return 1 << list(self.widths).index(stream.modality)
