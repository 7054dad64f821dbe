"""Reading a corpus as the stages before extraction do."""

from emofuse.reporting.corpus_facts import CorpusFacts
from emofuse.settings import MODALITIES
from emofuse.stages import ingest, prepare, split


def survey(shop):
    ingest.write_index(shop.project, shop.settings, lambda modalities: None)
    for modality in MODALITIES:
        prepare.run(shop.project, shop.settings, modality)
    split.run(shop.project, shop.settings)
    return CorpusFacts(shop.project.features)
