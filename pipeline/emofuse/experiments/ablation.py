"""Training many variants on one set of features, with the pipeline's own stages and loop."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from emofuse.cache.store import Store
from emofuse.corpus import index
from emofuse.errors import UserError
from emofuse.evaluation.scores import Evaluation, Labels
from emofuse.experiments.scratch import scratch
from emofuse.extractors import registry
from emofuse.files import fingerprint
from emofuse.models.config import TrainingConfig
from emofuse.progress import say
from emofuse.project import Project
from emofuse.provenance import code_version, library_versions
from emofuse.reporting.corpus_facts import CorpusFacts
from emofuse.settings import MODALITIES, Modality, Settings, load
from emofuse.stages import extract, ingest, prepare, split
from emofuse.training.configs import training_config
from emofuse.training.corpus import Corpus
from emofuse.training.cross_validation import CrossValidation, Rows
from emofuse.training.predictions import Predictions

GROUP = "ablations"
FEATURE_PARAMS = {
    "data",
    "layout",
    "corpora",
    "task",
    "corpus",
    "frames",
    "waveforms",
    "transcripts",
    "extractors",
    "tuning",
    "splits",
    "precision",
}


def _feature_params(settings: Settings) -> str:
    return fingerprint(settings.model_dump(include=FEATURE_PARAMS))


def _without_media(project: Project, settings: Settings) -> bool:
    """Someone who pulled the features and has no corpus works from the workspace's."""
    return not any(map(Path.exists, ingest.corpus_folders(project, settings).values())) and project.index.is_dir()


def is_synthetic(project: Project, settings: Settings) -> bool:
    return any(ingest.is_demo(project, alone) for alone in settings.each_corpus().values())


def modalities(project: Project, settings: Settings) -> list[Modality]:
    if _without_media(project, settings):
        found = index.read(project.index / "corpus.json")["modalities"]
    else:
        with scratch(project) as aside:
            found = ingest.write_index(aside, settings, lambda modalities: None)["modalities"]
    return [modality for modality in found if settings.names(modality)]


def make_features(project: Project, settings: Settings) -> None:
    """Run the stages up to `extract` in this process."""
    ingest.run(project, settings)
    for modality in MODALITIES:
        prepare.run(project, settings, modality)
    split.run(project, settings)
    for modality in MODALITIES:
        extract.run(project, settings, modality)


@contextmanager
def _features(project: Project, variants: list[Settings]) -> Iterator[Corpus]:
    """The features of every extractor that any of the variants names."""
    union = variants[0].changed({m: list(dict.fromkeys(n for v in variants for n in v.names(m))) for m in MODALITIES})
    if _without_media(project, union):
        folders = " or ".join(map(str, ingest.corpus_folders(project, union).values()))
        corpus = Corpus(project.features, union.task)
        lacking = [
            spec
            for spec in registry.all_chosen(union)
            if spec.modality in corpus.modalities and spec.name not in corpus.extracted
        ]
        if lacking or _feature_params(union) != _feature_params(load(project.params)):
            raise UserError(f"These settings need new features, and there is no corpus at {folders}.")
        say(f"There is no corpus at {folders}, so the features in features/ are used as they are.")
        yield corpus
        return
    with scratch(project) as aside:
        make_features(aside, union)
        yield Corpus(aside.features, union.task)


def run(
    project: Project, variants: list[Settings], mnn: bool, metric: str | None = None
) -> tuple[list[dict[str, Evaluation]], list[str]]:
    """Each variant's rows, and the caveats on their scores. The store keeps each, so an ablation can resume.

    All are scored in one `metric`, by default the first variant's, whichever their decisions aim at.
    """
    sharing = defaultdict(list)
    for number, settings in enumerate(variants):
        sharing[_feature_params(settings)].append(number)
    evaluations: dict[int, dict[str, Evaluation]] = defaultdict(dict)
    caveats = [caveat for settings in variants for caveat in settings.caveats]
    for numbers in sharing.values():
        with _features(project, [variants[number] for number in numbers]) as corpus:
            configs = {
                (number, suffix): _config("mnn" if mnn else "fusion", own, corpus)
                for number in numbers
                for suffix, own in variants[number].with_plain().items()
            }
            trained = _train(Store(project.store), corpus, list(configs.values()))
            labels = Labels(corpus.rows, corpus.task, metric or variants[0].metric)
            caveats += CorpusFacts(corpus.folder).caveats + labels.caveats
        for (number, suffix), own in configs.items():
            rows = {"mnn": trained[own]["network"], "late": trained[own]["late"]} if mnn else trained[own]
            evaluations[number] |= {name + suffix: Evaluation(labels, row) for name, row in rows.items()}
    return [evaluations[number] for number in range(len(variants))], list(dict.fromkeys(caveats))


def _config(body: str, settings: Settings, corpus: Corpus) -> TrainingConfig:
    names = [name for modality in MODALITIES for name in settings.names(modality) if name in corpus.extracted]
    if not names:
        raise UserError("One of the variants leaves no modality that the corpus has.")
    return training_config(body, names, settings, corpus)


def _train(store: Store, corpus: Corpus, configs: list[TrainingConfig]) -> dict[TrainingConfig, Rows]:
    validation = CrossValidation(corpus, store, scores_only=True)
    digests = {name: list(map(validation.digest, extracted.paths)) for name, extracted in corpus.extracted.items()}
    code = code_version("training.cross_validation")
    shared = fingerprint(corpus.rows, corpus.task.record(), code, library_versions("torch", "numpy", "scipy"))
    keys = {own: fingerprint(shared, repr(own), [digests[name] for name in own.extractors]) for own in configs}
    trained = {own: _unpack(entry[0]) for own, key in keys.items() if (entry := store.get(GROUP, key))}
    say(f"variants: {len(keys) - len(trained)} to train, {len(trained)} reused")
    for own, rows in validation.run({own: None for own in keys if own not in trained}):
        store.put(
            GROUP, keys[own], {f"{row}/{name}": array for row in rows for name, array in rows[row].arrays().items()}
        )
        trained[own] = rows
    return trained


def _unpack(arrays: dict[str, np.ndarray]) -> Rows:
    rows: dict[str, dict[str, np.ndarray]] = defaultdict(dict)
    for key, array in arrays.items():
        row, _, name = key.partition("/")
        rows[row][name] = array
    return {row: Predictions.of(own) for row, own in rows.items()}
