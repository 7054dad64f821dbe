"""The one extraction loop: find what the store lacks, compute that, and write the HDF5 file."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from emofuse.cache import hdf5
from emofuse.cache.inputs import Ready
from emofuse.cache.jobs import Done, Item, Job
from emofuse.cache.workers import Workers
from emofuse.corpus import index
from emofuse.corpus.clips import Problem
from emofuse.files import fingerprint
from emofuse.parallel import cores
from emofuse.prepare.preparation import KINDS
from emofuse.progress import bar, say
from emofuse.project import Project
from emofuse.provenance import code_version
from emofuse.settings.section import Context, Modality

CHUNK = {
    "cpu": {"video": 4, "audio": 4, "text": 256},
    "cuda": {"video": 64, "audio": 256, "text": 2048},
}  # clips a task
GPU_THREADS = 4  # enough to decode JPEGs while the GPU works


def prepared_items(project: Project, modality: Modality) -> tuple[list[str], list[Item | None]]:
    """Every clip's id, and its item, keyed on its prepared content. That is None where it lacks the modality."""
    ready = (Ready(*row) for row in index.read(project.features / "prepared" / KINDS[modality] / "clips.json"))
    pairs = list(zip(ready, index.read_sources(project.index, modality), strict=True))
    items = [Item(clip.key, clip.length, source) if clip.key else None for clip, source in pairs]
    return [source.id for _, source in pairs], items


def keyed(ids: list[str], items: list[Item | None], version: str) -> dict[str, Item | None]:
    """By id, under the keys of their features from this version of an extractor."""
    return {id: item and item._replace(key=fingerprint(version, item.key)) for id, item in zip(ids, items, strict=True)}


def sample_sketch(job: Job, version: str, context: Context, workers: Workers) -> dict[str, Any]:
    """Remembered in the store, as is thereby the check against the stock model."""
    key = fingerprint(version, job.inputs.preparation.version, code_version("extractors.proof"))
    if entry := job.inputs.store.get("samples", key):
        return entry[1]
    (sketch,) = workers.map(job.sketch, [context])
    job.inputs.store.put("samples", key, {}, sketch)
    return sketch


def extract(
    job: Job, items: dict[str, Item | None], workers: Workers, path: Path, made_by: dict[str, Any]
) -> list[Problem]:
    """`items` has every clip's id, with None where the clip lacks the modality."""
    spec, store = job.parts.spec, job.inputs.store
    present = [item for item in items.values() if item]
    unique = {item.key: item for item in present}
    done = {key: Done(*entry[1]) for key in unique if (entry := store.get(spec.name, key, notes_only=True))}
    new = unique.keys() - done.keys()

    missing = sorted((item for key, item in unique.items() if key in new), key=lambda item: -item.length)
    device = job.parts.runtime.device
    size = max(min(CHUNK[device][spec.modality], len(missing) // cores()), 1)
    chunks = [missing[first : first + size] for first in range(0, len(missing), size)]
    with bar(len(missing), path.stem) as progress:
        for results in workers.map(job, chunks, GPU_THREADS if device == "cuda" else 0):
            done |= results
            progress.update(len(results))

    def features() -> Iterator[np.ndarray]:
        for item in present:
            if done[item.key].rows:
                if entry := store.get(spec.name, item.key):
                    yield entry[0]["features"]
                else:  # it was pruned meanwhile, or its array is garbled
                    new.add(item.key)
                    yield job.compute([item])[item.key][0]

    hdf5.write(path, list(items), [done[item.key].rows if item else 0 for item in items.values()], features(), made_by)
    computed = sum(item.key in new for item in present)
    say(f"{path.stem}: {computed} computed, {len(present) - computed} reused")
    noted = ((id, done[item.key].problem) for id, item in items.items() if item)
    return [Problem(id, spec.modality, f"{spec.name}: {problem}") for id, problem in noted if problem]
