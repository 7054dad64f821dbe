"""Which models a stage trains."""

from collections.abc import Iterable
from dataclasses import replace

from emofuse.errors import UserError
from emofuse.models.config import TrainingConfig
from emofuse.settings import Settings
from emofuse.settings.model import NO_SPEAKERS
from emofuse.training.corpus import Corpus


def training_config(body: str, extractors: Iterable[str], settings: Settings, corpus: Corpus) -> TrainingConfig:
    """The fusion model or the MNN. With one modality there is nothing to fuse, and it is that modality's classifier."""
    names = tuple(extractors)
    if settings.adapt == "speaker" and not any(row.named_speaker for row in corpus.rows):
        raise UserError(NO_SPEAKERS)
    table1 = settings.network.sizes == "table1"
    plain = TrainingConfig(
        body,
        names,
        settings.network,
        settings.training,
        settings.context,
        settings.seeds,
        corpus.task.metric(settings.metric),
        settings.adapt,
        settings.others,
        table1=table1,
    )
    if body == "mnn" or len({corpus.extracted[name].modality for name in names}) == 1:
        return plain
    return replace(plain, fusion=settings.fusion, attention=settings.attention, table1=False)


def stage_configs(stage: str, settings: Settings, corpus: Corpus) -> dict[str, TrainingConfig]:
    """By name. Beside each adapted model stands its plain twin."""
    return {
        name + suffix: config
        for suffix, own in settings.with_plain().items()
        for name, config in _models(stage, own, corpus).items()
    }


def _models(stage: str, settings: Settings, corpus: Corpus) -> dict[str, TrainingConfig]:
    if stage != "unimodal":
        return {stage: training_config(stage, corpus.extracted, settings, corpus)}

    def reading(*modalities: str) -> TrainingConfig:
        names = (name for name, extracted in corpus.extracted.items() if extracted.modality in modalities)
        return training_config("fusion", names, settings, corpus)

    # A lone modality's classifier is the fusion model, which has a stage of its own.
    configs = {modality: reading(modality) for modality in corpus.modalities if len(corpus.modalities) > 1}
    if "bimodal" in settings.baselines and {"audio", "text"} <= configs.keys():
        configs["bimodal"] = replace(configs["text"], extractors=reading("audio", "text").extractors)
    return configs
