"""A checkpoint in the transformers format, and the stack of blocks that all three encoders are made of."""

import json
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from emofuse.errors import UserError
from emofuse.extractors.graphs.graph import Graph
from emofuse.files import read_json


class Branch(NamedTuple):
    """What a checkpoint calls the parts of a block's attention, or of its MLP."""

    norm: str
    inputs: tuple[str, ...]
    output: str
    scale: str = ""  # DINOv2's factor on each channel of the output


class Layout(NamedTuple):
    prefix: str
    blocks: str
    attention: Branch
    mlp: Branch
    norm_first: bool = True


class Hidden(NamedTuple):
    states: list[str]  # the input, and each block's output
    activations: list[str]  # inside each block's MLP


def _mapped(path: Path, prefix: str) -> dict[str, np.ndarray]:
    """A safetensors file's float32 tensors under a prefix. Its library would copy each, which doubles the start-up."""
    content = np.asarray(np.memmap(path, mode="r"))
    start = 8 + int.from_bytes(content[:8].tobytes(), "little")
    return {
        name.removeprefix(prefix): content[start:][slice(*entry["data_offsets"])].view("<f4").reshape(entry["shape"])
        for name, entry in json.loads(content[8:start].tobytes()).items()
        if name.startswith(prefix) and entry.get("dtype") == "F32"
    }


class Transformer:
    """The first `exact_blocks` stay in float32."""

    def __init__(self, folder: Path, layout: Layout, exact_blocks: int) -> None:
        self.layout, self.exact_blocks = layout, exact_blocks
        try:
            self.config = read_json(folder / "config.json")
            self.tensors = _mapped(folder / "model.safetensors", layout.prefix)
        except (OSError, ValueError) as error:
            raise UserError(f"Can't load the model in {folder}: {error}") from None
        self.depth: int = self.config.get("encoder_layers") or self.config["num_hidden_layers"]
        self.heads: int = self.config.get("encoder_attention_heads") or self.config["num_attention_heads"]
        self.layer = cache(self._layer)  # a graph is written twice

    def _layer(self, *names: str) -> tuple[np.ndarray, np.ndarray]:
        """The weight and bias of layers that read one input, as one layer. Whisper's keys have no bias."""
        weights = [self.tensors[f"{name}.weight"] for name in names]
        biases = [self.tensors.get(f"{name}.bias", np.zeros(len(weights[0]), np.float32)) for name in names]
        return np.concatenate(weights) if len(names) > 1 else weights[0], np.concatenate(biases)

    def norm(self, graph: Graph, state: str, name: str) -> str:
        return graph.op("LayerNormalization", state, *self.layer(name), epsilon=self.config.get("layer_norm_eps", 1e-5))

    def run(self, graph: Graph, state: str, depth: int) -> Hidden:
        hidden = Hidden([state], [])
        for number in range(depth):
            state, _ = self._branch(graph, state, self.layout.attention, number)
            state, activations = self._branch(graph, state, self.layout.mlp, number)
            hidden.states.append(state)
            hidden.activations.append(activations)
        return hidden

    def _branch(self, graph: Graph, state: str, branch: Branch, number: int) -> tuple[str, str]:
        """The new state, and what the branch's output layer was given."""
        path, exact = f"{self.layout.blocks}.{number}.", number < self.exact_blocks
        inner = self.norm(graph, state, path + branch.norm) if self.layout.norm_first else state
        inner = graph.linear(inner, *self.layer(*(path + name for name in branch.inputs)), exact)
        weight, bias = self.layer(path + branch.output)
        if branch is self.layout.attention:
            width = weight.shape[1]
            query, key, value = (graph.op("Slice", inner, [n * width], [(n + 1) * width], [1]) for n in range(3))
            inner = graph.attention(query, key, value, self.heads)
        else:
            inner = graph.op("Gelu", inner)
        if branch.scale:
            factors = self.tensors[path + branch.scale]
            weight, bias = weight * factors[:, None], bias * factors
        state = graph.op("Add", state, graph.linear(inner, weight, bias, exact))
        return (state if self.layout.norm_first else self.norm(graph, state, path + branch.norm)), inner
