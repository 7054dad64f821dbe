"""Which models a stage trains."""

from dataclasses import dataclass, replace

from emofuse.networks.blueprint import Blueprint, Stream
from emofuse.settings import Settings
from emofuse.settings.model import NetworkSettings, TrainingSettings
from emofuse.training.corpus import Corpus
from emofuse.training.fronts import View

TABLE_1_WIDTHS = {"text": 1611, "audio": 49, "video": 512}


@dataclass(frozen=True)
class Design:
    """Everything that decides a model, besides the features and the seed."""

    body: str
    extractors: tuple[str, ...]
    network: NetworkSettings
    training: TrainingSettings
    context: str
    seeds: int
    fusion: str = "concat"
    attention: str = "none"
    table1: bool = False

    def alone(self, extractor: str) -> "Design":
        """The unimodal classifier by which one extractor is judged against another."""
        network = self.network.model_copy(update={"extractors": "all"})
        return Design("fusion", (extractor,), network, self.training, self.context, 1, table1=network.sizes == "table1")

    def blueprint(self, views: dict[str, View], classes: int) -> Blueprint:
        network, streams = self.network, []
        for name, view in views.items():
            spec = view.features.made_by["spec"]
            encoder = network.word_encoder if spec["encoder"] == "words" else spec["encoder"]
            streams.append(Stream(name, spec["modality"], encoder, view.front.width))
        widths = {s.modality: TABLE_1_WIDTHS[s.modality] if self.table1 else network.width for s in streams}
        shared = network.model_dump(include={"sizes", "residual", "probes", "dropout"})
        return Blueprint(
            self.body, tuple(streams), widths, classes, self.fusion, self.attention, self.context, **shared
        )


def designs(stage: str, settings: Settings, corpus: Corpus) -> dict[str, Design]:
    def reading(*modalities: str) -> Design:
        names = tuple(name for name, extracted in corpus.extracted.items() if extracted.modality in modalities)
        table1 = settings.network.sizes == "table1"
        return Design(
            "fusion", names, settings.network, settings.training, settings.context, settings.seeds, table1=table1
        )

    whole = reading(*corpus.modalities)
    if stage == "fusion":
        return {"fusion": replace(whole, fusion=settings.fusion, attention=settings.attention, table1=False)}
    if stage == "mnn":
        return {"mnn": replace(whole, body="mnn")}
    chosen = {modality: reading(modality) for modality in corpus.modalities}
    if "bimodal" in settings.baselines and {"audio", "text"} <= chosen.keys():
        chosen["bimodal"] = reading("audio", "text")
    return chosen
