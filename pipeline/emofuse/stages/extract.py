"""The `extract` stages: one HDF5 file per extractor, and one per fold for those that are fitted to the corpus."""

import shutil
from dataclasses import asdict
from pathlib import Path

from emofuse.cache import fitting, hdf5, precomputed
from emofuse.cache.extraction import extract
from emofuse.cache.inputs import Inputs, Ready
from emofuse.cache.jobs import Item, Job
from emofuse.cache.store import Store
from emofuse.cache.workers import Workers
from emofuse.corpus import index
from emofuse.corpus.clips import Problem
from emofuse.extractors import registry
from emofuse.extractors.base import Parts
from emofuse.extractors.locate import identity, locate
from emofuse.extractors.spec import Spec
from emofuse.files import fingerprint, write_json
from emofuse.hardware import Runtime, detect, runtime_for
from emofuse.prepare.preparation import KINDS
from emofuse.progress import say
from emofuse.project import Project
from emofuse.settings import Modality, Settings
from emofuse.stages.prepare import inputs_of


def run(project: Project, settings: Settings, modality: Modality) -> None:
    sources = index.read_sources(project.index, modality)
    ready = [Ready(*row) for row in index.read(project.features / "prepared" / KINDS[modality] / "clips.json")]
    items = [
        Item(clip.key, clip.length, source) if clip.key else None for clip, source in zip(ready, sources, strict=True)
    ]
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
                inputs = inputs_of(project, settings, modality)
                runtime = runtime_for(spec.precisions, lambda: workers.runtime(settings.precision))
                files[spec.name], found = _extract(
                    project, settings, spec, runtime, inputs, workers, [s.id for s in sources], items
                )
                problems += found
    if sources and not files:
        say(f"No clip has usable {modality}, so that modality is skipped.")
    write_json(folder / "extractors.json", {"files": files, "problems": problems})


def _import(project: Project, settings: Settings, spec: Spec, path: Path) -> list[Problem]:
    labels = {row.id: row.label for row in index.read_rows(project.index)}
    found = locate(spec, project.root, Store(project.store).digest)
    file, lines, problems = precomputed.survey(spec, project.root, settings.corpus, labels)
    made_by = {"spec": asdict(spec) | {"model": ""}, "extractor": identity(spec, found), "fitted": None}
    hdf5.write(path, list(labels), [len(file.clips.get(id, ())) for id in labels], file.clips.values(), made_by)
    say("\n".join(lines))
    return problems


def _extract(
    project: Project,
    settings: Settings,
    spec: Spec,
    runtime: Runtime,
    inputs: Inputs,
    workers: Workers,
    ids: list[str],
    items: list[Item | None],
) -> tuple[list[str], list[Problem]]:
    """Returns the file for each fold, or a single one that serves all, and the problems met."""
    folder, weights = project.features / spec.modality, locate(spec, project.root, inputs.store.digest)
    parts = Parts(spec, runtime, weights.path)
    extractor = identity(spec, weights) | {"precision": runtime.precision}
    made_by = {"spec": asdict(spec), "extractor": extractor, "preparation": inputs.preparation.identity}

    def write(parts: Parts, items: list[Item | None], path: Path, fitted: object = None) -> list[Problem]:
        version = fingerprint(extractor, fitted)
        keyed = {
            id: item and item._replace(key=fingerprint(version, item.key)) for id, item in zip(ids, items, strict=True)
        }
        return extract(Job(parts, inputs, extractor["code"]), keyed, workers, path, made_by | {"fitted": fitted})

    if spec.fitted == "no":
        return [f"{spec.name}.h5"], write(parts, items, folder / f"{spec.name}.h5")
    rows = index.read_rows(project.folds, f"fitting/{spec.modality}.json")
    if spec.fitted == "labels":
        items = fitting.in_context(items, rows, inputs, settings.tuning)
    names = [f"{spec.name}.fold{fold}.h5" for fold in range(len(rows[0].roles) - 1)] + [f"{spec.name}.h5"]
    for fold, name in enumerate(names):
        # Fitting happens in this process, whatever hardware the workers have.
        here = Parts(spec, runtime_for(spec.precisions, lambda: detect(settings.precision)), weights.path)
        fitted, described = fitting.fit(
            here, fingerprint(extractor, here.runtime.precision), items, rows, fold, inputs, settings.tuning
        )
        problems = write(Parts(spec, runtime, weights.path, fitted), items, folder / name, described)
    fitting.copy(fitted, folder / f"{spec.name}.fitted")
    return names, problems
