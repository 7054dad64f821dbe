"""How models are built and trained."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field
from pydantic_core import PydanticCustomError

from emofuse.errors import suggest
from emofuse.settings.section import Count, Rate, Section


def fusion_names() -> list[str]:
    """Each is a file, whether ours or the project's own."""
    return sorted(path.stem for path in (Path(__file__).parents[1] / "models" / "fusions").glob("[a-z]*.py"))


def _known_fusion(name: str) -> str:
    if name not in fusion_names():
        raise PydanticCustomError("fusion", "{advice}", {"advice": suggest(name, fusion_names()).rstrip(".")})
    return name


Fusion = Annotated[str, AfterValidator(_known_fusion)]
Task = Literal["classification", "regression", "multilabel"]
METRICS = {
    "classification": ("weighted_f1", "macro_f1", "accuracy", "uar"),
    "regression": ("mae", "corr", "ccc", "acc2", "f1", "acc2_has0", "f1_has0", "acc7"),
    "multilabel": ("weighted_f1", "macro_f1", "micro_f1"),
}
Adapt = Literal["none", "speaker", "corpus"]
PLAIN = "_plain"  # ends the name of an adapted model's twin, which is trained and scored without adaptation
NO_SPEAKERS = "`adapt: speaker` needs to know who speaks. Give the corpus a speaker column, or set adapt to none."
Attention = Literal["both", "forward", "reverse", "none"]


class NetworkSettings(Section):
    probes: bool = True
    residual: bool = True
    width: Annotated[int, Field(ge=8, le=2048, multiple_of=2)] = 32
    steps: Count = 8
    noise: Annotated[float, Field(ge=0)] = 1
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.2
    modality_dropout: Annotated[float, Field(ge=0, lt=1)] = 0.15
    extractors: Literal["all", "best"] = "all"
    word_encoder: Literal["bilstm", "cnn"] = "bilstm"
    sizes: Literal["light", "table1"] = "light"


class TrainingSettings(Section):
    epochs: Count = 50
    patience: Count = 8
    batch: Count = 64
    learning_rate: Rate = 0.005
    weight_decay: Annotated[float, Field(ge=0)] = 0.01
