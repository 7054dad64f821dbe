"""An extractor's description, which can be read without importing its libraries."""

from dataclasses import dataclass
from typing import Literal

from emofuse.settings import Modality

Origin = Literal["none", "hub", "deepface", "tfhub", "glove", "file"]
Encoder = Literal["linear", "ann", "image", "words"]
CLIP_FILES = (".npy", ".csv")  # in a folder of features, beside which OpenFace leaves an image for every frame


@dataclass(frozen=True)
class Spec:
    name: str
    modality: Modality
    code: str  # module:class, under this modality's package
    width: int  # of the built-in form, for listing; the HDF5 file has the real one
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
