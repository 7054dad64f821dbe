"""DINOv2's patches on a folded grid, a row per frame."""

import cv2
import numpy as np

from emofuse.extractors.base import Parts
from emofuse.extractors.graphs.base import GraphExtractor
from emofuse.extractors.graphs.graph import INPUT, Graph
from emofuse.extractors.graphs.transformer import Branch, Layout
from emofuse.extractors.video.grid import cell_weights
from emofuse.files import read_json
from emofuse.prepare.frames import resize


class Dinov2(GraphExtractor):
    layout = Layout(
        "",
        "encoder.layer",
        Branch(
            "norm1",
            ("attention.attention.query", "attention.attention.key", "attention.attention.value"),
            "attention.output.dense",
            "layer_scale1.lambda1",
        ),
        Branch("norm2", ("mlp.fc1",), "mlp.fc2", "layer_scale2.lambda1"),
    )

    def __init__(self, parts: Parts) -> None:
        super().__init__(parts)
        self.processor = read_json(parts.weights / "preprocessor_config.json")
        self.side = self.spec.side or self.processor["crop_size"]["height"]

    def inputs(self, clip: np.ndarray) -> np.ndarray:
        return np.stack([resize(frame, self.side) for frame in clip]).transpose(0, 3, 1, 2)

    def encode(self, batch: list[np.ndarray]) -> list[np.ndarray]:
        """Frame by frame, whose states then stay in the CPU's cache."""
        graph = self.compiled()
        return [np.concatenate([graph(frame[None]) for frame in self.inputs(clip)], dtype=np.float16) for clip in batch]

    def network(self, graph: Graph) -> str:
        model, config = self.model, self.model.config
        width, patch = config["hidden_size"], config["patch_size"]
        mean, std = (255 * np.reshape(self.processor[name], (3, 1, 1)) for name in ("image_mean", "image_std"))
        pixels = graph.op("Div", graph.op("Sub", INPUT, mean), std)
        image = graph.op("Conv", pixels, *model.layer("embeddings.patch_embeddings.projection"), strides=[patch] * 2)

        across, table = self.side // patch, model.tensors["embeddings.position_embeddings"][0]
        planes = table[1:].T.reshape(width, config["image_size"] // patch, -1)
        positions = np.stack([cv2.resize(plane, (across, across), interpolation=cv2.INTER_CUBIC) for plane in planes])
        patches = graph.op("Transpose", graph.op("Reshape", graph.op("Add", image, positions), [width, -1]))
        tokens = graph.op("Concat", model.tensors["embeddings.cls_token"][0] + table[0], patches, axis=0)

        states = model.run(graph, tokens, max(self.layers)).states
        standardised = (graph.op("LayerNormalization", states[layer], np.ones(width)) for layer in self.layers)
        cells = np.pad(cell_weights(across, self.spec.grid or 1), ((0, 0), (1, 0)))  # none on the class token
        return graph.op("Reshape", graph.op("MatMul", cells, graph.op("Mean", *standardised)), [1, -1])
