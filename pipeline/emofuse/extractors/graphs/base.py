"""What the extractors that run a graph share."""

import threading
from abc import abstractmethod
from typing import Any

import numpy as np

from emofuse.errors import UserError
from emofuse.extractors.base import Extractor, Parts
from emofuse.extractors.graphs.graph import Encode, Graph, compile_network
from emofuse.extractors.graphs.transformer import Layout, Transformer
from emofuse.extractors.samples import sample


class GraphExtractor(Extractor):
    """The graph is made for the first clip, so a prediction that lacks the modality does not wait for it."""

    layout: Layout

    def __init__(self, parts: Parts) -> None:
        super().__init__(parts)
        spec = parts.spec
        assert spec.graph
        self.model = Transformer(parts.weights, self.layout, spec.graph.exact_blocks)
        self._compiled: Encode | None = None
        self._loading = threading.RLock()
        self.layers = spec.layers or self.default_layers()
        if max(self.layers) > self.model.depth:
            raise UserError(f"{spec.model} has {self.model.depth} layers, so `layers` can't hold {max(self.layers)}.")

    def default_layers(self) -> tuple[int, ...]:
        return (self.model.depth,)

    def compiled(self) -> Encode:
        with self._loading:
            if self._compiled is None:
                self._compiled = compile_network(self.network, self.inputs(sample(self.spec)))
                self.model.layer.cache_clear()
            return self._compiled

    @abstractmethod
    def network(self, graph: Graph) -> str:
        """Write the model into the graph, and return its output."""

    @abstractmethod
    def inputs(self, clip: Any) -> np.ndarray:
        """What the graph is given."""
