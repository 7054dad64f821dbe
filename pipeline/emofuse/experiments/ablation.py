"""Training many variants on one set of features, with the pipeline's own stages and loop."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from emofuse.cache.store import Store
from emofuse.corpus import index
from emofuse.errors import UserError
from emofuse.experiments.scratch import scratch
from emofuse.extractors import registry
from emofuse.files import file_digest, fingerprint
from emofuse.progress import say
from emofuse.project import Project
from emofuse.provenance import code_version, library_versions
from emofuse.reporting.evaluation import Evaluation, Truth
from emofuse.settings import MODALITIES, Modality, Settings, load
from emofuse.stages import extract, ingest, prepare, split
from emofuse.training.corpus import Corpus
from emofuse.training.design import Design, designs
from emofuse.training.results import Result
from emofuse.training.runner import Runner

GROUP = "ablations"
FEATURE_PARAMS = {
    "data",
    "layout",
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
    return not ingest.corpus_folder(project, settings).exists() and project.index.is_dir()


def modalities(project: Project, settings: Settings) -> list[Modality]:
    if _without_media(project, settings):
        found = index.read(project.index / "corpus.json")["modalities"]
    else:
        with scratch(project) as aside:
            found = ingest.write_index(aside, settings, lambda modalities: None)["modalities"]
    return [modality for modality in found if settings.names(modality)]


@contextmanager
def _features(project: Project, variants: list[Settings]) -> Iterator[Corpus]:
    """The features of every extractor that any of the variants names."""
    union = variants[0].changed({m: list(dict.fromkeys(n for v in variants for n in v.names(m))) for m in MODALITIES})
    if _without_media(project, union):
        corpus = Corpus(project.features)
        lacking = [
            spec
            for spec in registry.all_chosen(union)
            if spec.modality in corpus.modalities and spec.name not in corpus.extracted
        ]
        if lacking or _feature_params(union) != _feature_params(load(project.params)):
            raise UserError(
                f"These settings need new features, and there is no corpus at {project.resolve(union.data)}."
            )
        say(f"There is no corpus at {union.data}, so the features in features/ are used as they are.")
        yield corpus
        return
    with scratch(project) as aside:
        ingest.run(aside, union)
        for modality in MODALITIES:
            prepare.run(aside, union, modality)
        split.run(aside, union)
        for modality in MODALITIES:
            extract.run(aside, union, modality)
        yield Corpus(aside.features)


def run(project: Project, variants: list[Settings], stage: str) -> list[Evaluation]:
    """Each variant's result is kept in the store as it finishes, so an interrupted ablation resumes."""
    sharing = defaultdict(list)
    for number, settings in enumerate(variants):
        sharing[_feature_params(settings)].append(number)
    evaluations: dict[int, Evaluation] = {}
    for numbers in sharing.values():
        with _features(project, [variants[number] for number in numbers]) as corpus:
            wanted = {number: _design(stage, variants[number], corpus) for number in numbers}
            results, truth = (
                _train(Store(project.store), corpus, list(wanted.values())),
                Truth(corpus.rows, corpus.classes),
            )
            evaluations |= {number: Evaluation(truth, results[design]) for number, design in wanted.items()}
    return [evaluations[number] for number in range(len(variants))]


def _design(stage: str, settings: Settings, corpus: Corpus) -> Design:
    names = tuple(name for modality in MODALITIES for name in settings.names(modality) if name in corpus.extracted)
    if not names:
        raise UserError("One of the rows leaves no modality that the corpus has.")
    return replace(designs(stage, settings, corpus)[stage], extractors=names)


def _train(store: Store, corpus: Corpus, wanted: list[Design]) -> dict[Design, Result]:
    digests = {name: [file_digest(path) for path in extracted.paths] for name, extracted in corpus.extracted.items()}
    shared = fingerprint(corpus.rows, code_version("training.runner"), library_versions("torch", "numpy", "scipy"))
    keys = {
        design: fingerprint(shared, repr(design), [digests[name] for name in design.extractors]) for design in wanted
    }
    results = {design: Result.of(entry[0]) for design, key in keys.items() if (entry := store.get(GROUP, key))}
    say(f"rows: {len(keys) - len(results)} to train, {len(results)} reused")
    for outcome in Runner(corpus).run([design for design in keys if design not in results]):
        store.put(GROUP, keys[outcome.design], outcome.result.arrays())
        results[outcome.design] = outcome.result
    return results
