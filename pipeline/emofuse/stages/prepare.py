"""The `prepare` stages: decode every clip into the store, and list which can be used."""

from collections import Counter
from functools import partial
from typing import Any

from emofuse.cache.inputs import Inputs, Ready
from emofuse.cache.store import Store
from emofuse.cache.workers import Workers
from emofuse.corpus import index
from emofuse.corpus.clips import Problem, Source
from emofuse.files import write_json, write_rows
from emofuse.parallel import cores
from emofuse.prepare.preparation import KINDS, Preparation
from emofuse.progress import bar, say
from emofuse.project import Project
from emofuse.settings import Modality, Settings
from emofuse.stages.ingest import corpus_folder

CHUNK = {"video": 4, "audio": 8, "text": 64}  # clips a task
COUNTS = ("frames", "faces")
CLIPS_A_PROCESS = 100  # to repay its start-up
MOST_PROCESSES = 8  # each takes up to half a gigabyte


def inputs_of(project: Project, settings: Settings, modality: Modality) -> Inputs:
    store = Store(project.store)
    return Inputs(
        Preparation.of(modality, settings, project.root, store.digest), store, corpus_folder(project, settings)
    )


def _notes(inputs: Inputs, sources: list[Source]) -> list[tuple[Source, dict[str, Any], bool]]:
    results = ((source, *inputs.fetch(source, notes_only=True)) for source in sources)
    return [(source, prepared.notes, computed) for source, prepared, computed in results]


def _processes(inputs: Inputs, sources: list[Source]) -> int:
    """Decoding and gating hold the GIL for much of the time, so a lot of new media is worth processes."""
    if inputs.preparation.modality == "text":
        return 0
    paths = (inputs.store.path(inputs.preparation.kind, inputs.preparation.key(source)) for source in sources)
    return min(sum(not path.exists() for path in paths) // CLIPS_A_PROCESS, cores(), MOST_PROCESSES)


def run(project: Project, settings: Settings, modality: Modality) -> tuple[int, int]:
    """Returns how many sources failed, and how many there were."""
    kind, sources = KINDS[modality], index.read_sources(project.index, modality)
    given = [source for source in sources if source.text or source.path]
    ready = {source.id: Ready(source.id) for source in sources}
    problems: list[Problem] = []
    failed: list[Problem] = []
    counts: Counter[str] = Counter()
    facts = {}
    if given:
        inputs = inputs_of(project, settings, modality)
        chunks = [given[first : first + CHUNK[modality]] for first in range(0, len(given), CHUNK[modality])]
        with Workers() as workers, bar(len(given), kind) as progress:
            for results in workers.map(partial(_notes, inputs), chunks, processes=_processes(inputs, given)):
                for source, notes, computed in results:
                    problems += [Problem(source.id, modality, problem) for problem in notes["problems"]]
                    failed += problems[-1:] if notes.get("failed") else []
                    counts.update({name: notes.get(name, 0) for name in COUNTS}, computed=computed)
                    if "facts" in notes:
                        facts[source.id] = notes["facts"]
                    if "length" in notes:
                        ready[source.id] = Ready(source.id, inputs.preparation.key(source), notes["length"])
                index.check_failures(failed, len(given), settings)
                progress.update(len(results))
        faces = f"; a face in {counts['faces'] / counts['frames']:.0%} of frames" if counts["frames"] else ""
        masked = len(sources) - sum(bool(clip.key) for clip in ready.values())
        fresh = f" ({counts['computed']} decoded now)" if modality != "text" else ""
        say(f"{kind}: {len(sources) - masked} ready{fresh}, {masked} masked{faces}")
    folder = project.features / "prepared" / kind
    write_rows(folder / "clips.json", ready.values())
    write_json(folder / "notes.json", {"counts": {name: counts[name] for name in COUNTS}, "problems": problems})
    write_rows(folder / "facts.json", facts.items())
    return len(failed), len(given)
