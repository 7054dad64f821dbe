"""The `prepare` stages: decode every clip into the store, and list which can be used."""

from functools import partial
from typing import Any

from emofuse.cache.inputs import Inputs, Ready
from emofuse.cache.store import Store
from emofuse.cache.workers import Workers
from emofuse.corpus import index
from emofuse.corpus.clips import Problem, Source
from emofuse.corpus.counts import COUNTS, describe
from emofuse.corpus.related import Sets
from emofuse.files import write_json, write_rows
from emofuse.parallel import media_processes
from emofuse.prepare.preparation import KINDS, Preparation
from emofuse.progress import bar, say
from emofuse.project import Project
from emofuse.settings import Modality, Settings
from emofuse.stages import copies, retries
from emofuse.stages.ingest import corpus_folder

CHUNK = {"video": 4, "audio": 8, "text": 64}  # clips a task
KEPT = ("length", "content", "problems", "failed", "facts", *COUNTS)  # the other notes may be large
CLIPS_A_PROCESS = 100  # to repay its start-up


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
    return media_processes(sum(not path.exists() for path in paths) // CLIPS_A_PROCESS)


def run(project: Project, settings: Settings, modality: Modality) -> tuple[int, int]:
    """Returns how many sources failed, and how many there were."""
    kind, sources = KINDS[modality], index.read_sources(project.index, modality)
    given = [source for source in sources if source.text or source.path]
    notes: dict[Source, dict[str, Any]] = {}
    ready = {source.id: Ready(source.id) for source in sources}
    counts: dict[str, float] = {}
    copied: Sets = []
    if given:
        inputs = inputs_of(project, settings, modality)
        notes, computed = _prepare(inputs, given, settings)
        usable = {source: note for source, note in notes.items() if "length" in note}
        ready |= {source.id: Ready(source.id, note["content"], note["length"]) for source, note in usable.items()}
        counts = {name: sum(note.get(name, 0) for note in notes.values()) for name in COUNTS}
        if modality != "text":
            decoded = [copies.Decoded(s, note["content"], note["facts"]["seconds"]) for s, note in usable.items()]
            copied, counts["seconds"] = copies.find(inputs, decoded), sum(clip.seconds for clip in decoded)
        fresh = f" ({computed} decoded now)" if modality != "text" else ""
        say("; ".join([f"{kind}: {len(usable)} ready{fresh}, {len(sources) - len(usable)} masked", *describe(counts)]))
    problems = [Problem(source.id, modality, problem) for source, note in notes.items() for problem in note["problems"]]
    failed = [(source.id, source.digest) for source, note in notes.items() if note.get("failed")]
    folder = project.features / "prepared" / kind
    write_rows(folder / "clips.json", ready.values())
    write_json(
        folder / "notes.json",
        {"counts": counts, "problems": problems, "failed": failed, "token": retries.token(project, modality)},
    )
    write_rows(folder / "facts.json", [(source.id, note["facts"]) for source, note in notes.items() if "facts" in note])
    write_rows(folder / "copies.json", copied)
    return len(failed), len(given)


def _prepare(inputs: Inputs, sources: list[Source], settings: Settings) -> tuple[dict[Source, dict[str, Any]], int]:
    """Each source's notes, and how many were not in the store. Stops as soon as too many have failed."""
    modality, size = inputs.preparation.modality, CHUNK[inputs.preparation.modality]
    chunks = [sources[first : first + size] for first in range(0, len(sources), size)]
    found, failed, computed = {}, [], 0
    with Workers() as workers, bar(len(sources), inputs.preparation.kind) as progress:
        for results in workers.map(partial(_notes, inputs), chunks, processes=_processes(inputs, sources)):
            for source, notes, fresh in results:
                found[source] = {name: value for name, value in notes.items() if name in KEPT}
                failed += [Problem(source.id, modality, notes["problems"][-1])] if notes.get("failed") else []
                computed += fresh
            index.check_failures(failed, len(sources), settings)
            progress.update(len(results))
    return found, computed
