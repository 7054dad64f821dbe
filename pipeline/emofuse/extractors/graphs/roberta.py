"""RoBERTa and XLM-R, a row per token."""

from functools import cached_property

import numpy as np
from tokenizers import Tokenizer

from emofuse.extractors.base import Parts
from emofuse.extractors.graphs.base import GraphExtractor
from emofuse.extractors.graphs.graph import INPUT, Graph
from emofuse.extractors.graphs.transformer import Branch, Layout
from emofuse.extractors.text.tokens import Tokens
from emofuse.prepare.transcripts import Transcript


class Roberta(GraphExtractor):
    layout = Layout(
        "roberta.",
        "encoder.layer",
        Branch(
            "attention.output.LayerNorm",
            ("attention.self.query", "attention.self.key", "attention.self.value"),
            "attention.output.dense",
        ),
        Branch("output.LayerNorm", ("intermediate.dense",), "output.dense"),
        norm_first=False,
    )

    def __init__(self, parts: Parts) -> None:
        super().__init__(parts)
        self.first_position = self.model.config["pad_token_id"] + 1
        self.tokenizer_file = str(parts.weights / "tokenizer.json")

    @cached_property
    def tokens(self) -> Tokens:
        positions = self.model.config["max_position_embeddings"] - self.first_position
        return Tokens(Tokenizer.from_file(self.tokenizer_file), positions)

    def problem(self, clip: Transcript) -> str | None:
        return self.tokens.problem(clip.text)

    def inputs(self, clip: Transcript) -> list[np.ndarray]:
        """The table of embeddings is most of the checkpoint, and only the rows that texts use are read."""
        return [self.model.tensors["embeddings.word_embeddings.weight"][self.tokens.ids(clip.text)]]

    def network(self, graph: Graph) -> str:
        model = self.model
        table = model.tensors["embeddings.position_embeddings.weight"][self.first_position :]
        table = table + model.tensors["embeddings.token_type_embeddings.weight"][0]
        embedded = graph.op("Add", INPUT, graph.op("Slice", table, [0], graph.op("Shape", INPUT, end=1)))
        states = model.run(graph, model.norm(graph, embedded, "embeddings.LayerNorm"), max(self.layers)).states
        return graph.op("Mean", *(states[layer] for layer in self.layers))
