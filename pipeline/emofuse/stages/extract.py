"""The `extract` stages: one HDF5 file per extractor, and one per fold for those that are fitted to the corpus."""

import shutil
from dataclasses import replace
from pathlib import Path

from emofuse.cache import fitting, hdf5, precomputed
from emofuse.cache.extraction import extract, keyed, prepared_items, sample_sketch
from emofuse.cache.jobs import Item, Job
from emofuse.cache.store import Store
from emofuse.cache.workers import Workers
from emofuse.corpus import index
from emofuse.corpus.clips import Problem
from emofuse.extractors import records, registry
from emofuse.extractors.base import Parts
from emofuse.extractors.building import gather
from emofuse.extractors.locate import identity
from emofuse.extractors.spec import Spec
from emofuse.files import fingerprint, write_json
from emofuse.hardware import detect, runtime_for
from emofuse.progress import say
from emofuse.project import Project
from emofuse.settings import Modality, Settings
from emofuse.stages.prepare import inputs_of
from emofuse.weights import Weights


def run(project: Project, settings: Settings, modality: Modality) -> None:
    ids, items = prepared_items(project, modality)
    folder = project.features / modality
    shutil.rmtree(folder, ignore_errors=True)
    files: dict[str, list[str]] = {}
    problems: list[Problem] = []
    with Workers() as workers:
        for spec in registry.chosen(settings, modality):
            if spec.file:
                files[spec.name] = [f"{spec.name}.h5"]
                problems += _import(project, settings, spec, folder / f"{spec.name}.h5")
            elif any(items):
                files[spec.name], found = _extract(project, settings, spec, workers, ids, items)
                problems += found
    if ids and not files:
        say(f"No clip has usable {modality}, so that modality is skipped.")
    write_json(folder / "extractors.json", {"files": files, "problems": problems})


def _import(project: Project, settings: Settings, spec: Spec, path: Path) -> list[Problem]:
    rows, first = index.read_rows(project.index), next(iter(settings.each_corpus().values()))
    parts = gather(
        registry.known(first)[spec.name], project.root, Store(project.store).digest, lambda: detect(settings.precision)
    )
    file, lines, problems = precomputed.survey_all(spec.name, project.root, settings, rows)
    made_by = records.describe(parts, None)
    made_by["spec"] |= {"columns": file.columns, "width": next(iter(file.clips.values())).shape[1]}
    ids = [row.id for row in rows]
    hdf5.write(path, ids, [len(file.clips.get(id, ())) for id in ids], file.clips.values(), made_by)
    say("\n".join(lines))
    return problems


def _extract(
    project: Project,
    settings: Settings,
    spec: Spec,
    workers: Workers,
    ids: list[str],
    items: list[Item | None],
) -> tuple[list[str], list[Problem]]:
    """Returns the file for each fold, or a single one that serves all, and the problems met."""
    folder, inputs = project.features / spec.modality, inputs_of(project, settings, spec.modality)
    parts = gather(
        spec, project.root, inputs.store.digest, lambda: workers.runtime(settings.precision, bool(spec.graph))
    )
    extractor = identity(spec, Weights(parts.weights, parts.revision)) | {"precision": parts.runtime.precision}

    def write(parts: Parts, items: list[Item | None], path: Path, fitted: object = None) -> list[Problem]:
        version, job = fingerprint(extractor, fitted), Job(parts, inputs, extractor["code"])
        sample = sample_sketch(job, version, settings.tuning.context, workers)
        made_by = records.describe(parts, inputs.preparation) | {"fitted": fitted, "sample": sample}
        return extract(job, keyed(ids, items, version), workers, path, made_by)

    if spec.fitted == "no":
        return [f"{spec.name}.h5"], write(parts, items, folder / f"{spec.name}.h5")
    rows = index.read_rows(project.folds, f"fitting/{spec.modality}.json")
    if spec.fitted == "labels":
        items = fitting.in_context(items, rows, inputs, settings.tuning)
    names = [f"{spec.name}.fold{fold}.h5" for fold in range(len(rows[0].roles) - 1)] + [f"{spec.name}.h5"]
    for fold, name in enumerate(names):
        # Fitting happens in this process, whatever hardware the workers have.
        here = replace(parts, runtime=runtime_for(spec.precisions, lambda: detect(settings.precision)))
        fitted, described = fitting.fit(
            here,
            fingerprint(extractor, here.runtime.precision),
            items,
            rows,
            fold,
            inputs,
            settings.tuning,
            settings.task,
        )
        problems = write(replace(parts, fitted=fitted), items, folder / name, described)
    fitting.copy(fitted, folder / f"{spec.name}.fitted")
    return names, problems
