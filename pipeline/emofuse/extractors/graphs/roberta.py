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

BATCH_TOKENS = 256  # enough to repay reading the weights from memory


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

    @property
    def tokens(self) -> Tokens:
        with self._loading:  # or each thread would read the vocabulary
            return self._tokens

    @cached_property
    def _tokens(self) -> Tokens:
        positions = self.model.config["max_position_embeddings"] - self.first_position
        return Tokens(Tokenizer.from_file(self.tokenizer_file), positions)

    def shape(self, clip: Transcript) -> int:
        return len(self.tokens.ids(clip.text))

    def batch_size(self, shape: int) -> int:
        return max(BATCH_TOKENS // shape, 1)

    def problem(self, clip: Transcript) -> str | None:
        return self.tokens.problem(clip.text)

    def inputs(self, clip: Transcript) -> np.ndarray:
        """The table of embeddings is most of the checkpoint, and only the rows that texts use are read."""
        return self.model.tensors["embeddings.word_embeddings.weight"][self.tokens.ids(clip.text)][None]

    def encode(self, batch: list[Transcript]) -> list[np.ndarray]:
        rows = self.compiled()(np.concatenate([self.inputs(clip) for clip in batch]))
        return np.split(rows.astype(np.float16), len(batch))

    def network(self, graph: Graph) -> str:
        model = self.model
        table = model.tensors["embeddings.position_embeddings.weight"][self.first_position :]
        table = table + model.tensors["embeddings.token_type_embeddings.weight"][0]
        graph.batch_shape = graph.op("Shape", INPUT)
        positions = graph.op("Slice", table, [0], graph.op("Shape", INPUT, start=1, end=2))
        embedded = graph.op("Flatten", graph.op("Add", INPUT, positions), axis=2)
        states = model.run(graph, model.norm(graph, embedded, "embeddings.LayerNorm"), max(self.layers)).states
        return graph.op("Mean", *(states[layer] for layer in self.layers))
