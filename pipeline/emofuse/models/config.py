"""A model's architecture, which is saved beside its weights, and how it is trained."""

from dataclasses import dataclass
from typing import NamedTuple

from emofuse.settings.model import NetworkSettings, TrainingSettings
from emofuse.tasks import Classification, Task

TABLE_1_WIDTHS = {"text": 1611, "audio": 49, "video": 512}  # of the MNN paper
TIME_WAVES = 3  # cosines over a clip, from which a network learns where a step stands


class Input(NamedTuple):
    """One extractor's way into a model."""

    extractor: str
    modality: str
    encoder: str
    width: int


@dataclass(frozen=True)
class ModelConfig:
    body: str  # fusion or mnn
    inputs: tuple[Input, ...]
    widths: dict[str, int]  # of each modality, once encoded
    outputs: int
    fusion: str = "concat"
    attention: str = "none"
    context: str = "none"
    sizes: str = "light"
    residual: bool = True
    probes: bool = True  # whether the network reads the probes' scores
    dropout: float = 0
    one_class: bool = True  # each clip has exactly one class

    @property
    def bits(self) -> list[int]:
        """For each input, the bit that stands for its modality in the number of a subset of modalities."""
        return [1 << list(self.widths).index(given.modality) for given in self.inputs]


@dataclass(frozen=True)
class TrainingConfig:
    """Everything that decides a model, besides its features and labels."""

    body: str
    extractors: tuple[str, ...]
    network: NetworkSettings
    optimisation: TrainingSettings
    context: str
    seeds: int
    metric: str
    adapt: str
    reference_clips: int | None  # None is all
    fusion: str = "concat"
    attention: str = "none"
    table1: bool = False

    def architecture(self, inputs: list[Input], task: Task) -> ModelConfig:
        network = self.network
        read = tuple(i._replace(encoder=network.word_encoder) if i.encoder == "words" else i for i in inputs)
        widths = {i.modality: TABLE_1_WIDTHS[i.modality] if self.table1 else network.width for i in inputs}
        shared = network.model_dump(include={"sizes", "residual", "probes", "dropout"})
        shared["one_class"] = isinstance(task, Classification)
        return ModelConfig(
            self.body, read, widths, len(task.outputs), self.fusion, self.attention, self.context, **shared
        )
