"""How models are built and trained."""

from typing import Annotated, Literal

from pydantic import Field

from emofuse.settings.section import Count, Rate, Section

Fusion = Literal["concat", "sum", "average", "hadamard"]
Attention = Literal["both", "forward", "reverse", "none"]


class NetworkSettings(Section):
    probes: bool = True
    residual: bool = True
    width: Annotated[int, Field(ge=8, le=2048, multiple_of=2)] = 32
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.2
    modality_dropout: Annotated[float, Field(ge=0, lt=1)] = 0.15
    extractors: Literal["all", "best"] = "all"
    word_encoder: Literal["bilstm", "cnn"] = "bilstm"
    sizes: Literal["light", "table1"] = "light"


class TrainingSettings(Section):
    epochs: Count = 12
    patience: Count = 3
    batch: Count = 32
    learning_rate: Rate = 0.0007
    weight_decay: Annotated[float, Field(ge=0)] = 0.01
