"""A saved model's features for a whole corpus, through the store."""

from pathlib import Path

from emofuse.cache import fitting
from emofuse.cache.extraction import extract, keyed, prepared_items, sample_sketch
from emofuse.cache.hdf5 import Features
from emofuse.cache.inputs import Inputs
from emofuse.cache.jobs import Item, Job
from emofuse.cache.workers import Workers
from emofuse.corpus.clips import Problem, Row
from emofuse.errors import UserError
from emofuse.extractors import records
from emofuse.extractors.locate import identity
from emofuse.extractors.records import Record
from emofuse.files import fingerprint
from emofuse.inference import restore
from emofuse.inference.reader import supplied_steps
from emofuse.inference.saved import SavedModel
from emofuse.models.data import ArrayFeatures, FeatureSource
from emofuse.project import Project
from emofuse.settings import MODALITIES, Settings
from emofuse.settings.extraction import TuningSettings
from emofuse.stages.ingest import corpus_folder
from emofuse.stages.prepare import inputs_of
from emofuse.weights import Weights


def features(
    aside: Project, settings: Settings, saved: SavedModel, rows: list[Row]
) -> tuple[dict[str, FeatureSource], list[Problem]]:
    """For the corpus that is prepared in `aside`. An extractor that can read no clip is left out."""
    found: dict[str, FeatureSource] = {}
    problems = []
    with Workers() as workers:
        for modality in MODALITIES:
            _, items = prepared_items(aside, modality)
            for name in settings.names(modality):
                record, path = records.migrate(saved.records[name]), aside.features / f"{name}.h5"
                if file := settings.extractors[name].file:
                    found[name], own = _supplied(record, file, corpus_folder(aside, settings), settings, rows)
                    problems += own
                elif any(items):
                    problems += _extract(
                        record, saved, inputs_of(aside, settings, modality), items, rows, workers, path
                    )
                    found[name] = Features(path)
    return {name: source for name, source in found.items() if source.lengths.any()}, problems


def _supplied(
    record: Record, file: str, corpus: Path, settings: Settings, rows: list[Row]
) -> tuple[ArrayFeatures, list[Problem]]:
    spec, name = record["spec"] | {"file": file}, record["spec"]["name"]
    if not (path := corpus / Path(file).expanduser()).exists():
        raise UserError(
            f"The model reads {name} from a file, and there is no {path}. Give it with "
            f"-S extractors.{name}.file=PATH, or do without by -S '{spec['modality']}=[]'."
        )
    given = restore.precomputed_features({name: {"spec": spec}}, corpus, settings.corpus, [row.id for row in rows])
    read = {id: supplied_steps(own.get(name), spec, f"not in {file}") for id, own in given.items()}
    problems = [Problem(id, spec["modality"], f"{name}: {problem}") for id, (_, problem) in read.items() if problem]
    return ArrayFeatures([steps for steps, _ in read.values()], spec["width"]), problems


def _extract(
    record: Record,
    saved: SavedModel,
    inputs: Inputs,
    items: list[Item | None],
    rows: list[Row],
    workers: Workers,
    path: Path,
) -> list[Problem]:
    """An extractor that is not fitted has the pipeline's own keys, so each reuses what the other computed."""
    parts, context = (
        restore.parts_of(record, saved.path.parent, saved.root, inputs.store.digest),
        restore.context_of(record),
    )
    extractor = identity(parts.spec, Weights(parts.weights, parts.revision)) | {"precision": parts.runtime.precision}
    fitted = sorted(file for file in (saved.path.parent / f"{parts.spec.name}.fitted").rglob("*") if file.is_file())
    state = [*map(inputs.store.digest, fitted), *["format 1"] * parts.spec.version_1]
    version, job = fingerprint(extractor, state or None), Job(parts, inputs, extractor["code"])
    restore.check_unchanged(record, parts, inputs.preparation, lambda: sample_sketch(job, version, context, workers))
    if parts.spec.fitted == "labels":
        items = fitting.in_context(items, rows, inputs, TuningSettings(context=context))
    return extract(job, keyed([row.id for row in rows], items, version), workers, path, record)
