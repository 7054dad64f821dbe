"""An extractor's description, which can be read without importing its libraries."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from emofuse.settings import Modality

Origin = Literal["none", "hub", "deepface", "tfhub", "glove", "file"]
Encoder = Literal["linear", "ann", "image", "words"]
CLIP_FILES = (".npy", ".csv")  # in a folder of features, beside which OpenFace leaves an image for every frame


class GraphModel(NamedTuple):
    code: str  # module:class, under extractors.graphs
    exact_blocks: int  # these decide which positions become attention sinks, and int8's noise can tip that choice


# By an extractor's code and model. Each was measured to keep a cosine of 0.99 to float32 on real clips.
GRAPHS = {
    ("encoders:PatchGrid", "facebook/dinov2-small"): GraphModel("dinov2:Dinov2", 1),
    ("whisper:Whisper", "openai/whisper-base"): GraphModel("whisper:Whisper", 2),
    ("encoders:Encoder", "FacebookAI/xlm-roberta-base"): GraphModel("roberta:Roberta", 5),
    ("encoders:Encoder", "FacebookAI/roberta-base"): GraphModel("roberta:Roberta", 4),
}


@dataclass(frozen=True)
class Spec:
    name: str
    modality: Modality
    code: str  # module:class, under this modality's package
    width: int  # of the built-in form; with other weights or layers, the HDF5 file has the real one
    licence: str
    origin: Origin = "none"
    model: str = ""  # a hub name, or a path from the project's root
    libraries: tuple[str, ...] = ()
    precisions: tuple[str, ...] = ()  # besides float32
    encoder: Encoder = "linear"  # the trainable network that reads the features
    fitted: Literal["no", "text", "labels"] = "no"  # what it learns from the training clips
    layers: tuple[int, ...] | None = None
    side: int | None = None
    grid: int | None = None
    like: str = ""  # the extractor that params.yaml derived it from
    file: str = ""  # of features computed elsewhere, from the corpus's folder
    columns: tuple[str, ...] = ()  # patterns that choose among the file's columns
    version_1: bool = False  # give the features that a model saved in format 1 was trained on

    @property
    def module(self) -> str:
        return "cache.precomputed" if self.file else f"extractors.{self.modality}.{self.code.partition(':')[0]}"

    @property
    def graph(self) -> GraphModel | None:
        """What runs this extractor in int8, where that is ONNX Runtime and not torch."""
        return None if self.version_1 else GRAPHS.get((self.code, self.model))

    @property
    def modules(self) -> tuple[str, ...]:
        """Its own, and then its graph's."""
        return (self.module, f"extractors.graphs.{self.graph.code.partition(':')[0]}") if self.graph else (self.module,)
