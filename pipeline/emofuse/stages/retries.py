"""Making DVC run `prepare` again when a file that failed can now be read, as after a share was briefly away.

`ingest` tries the files that the last `prepare` listed as failed. A token, on which `prepare` depends, changes only if
one of them now decodes, so a file that is really broken reruns nothing. `prepare` keeps the token in its notes, since
going back to an earlier one would make DVC restore the output in which the clip was masked.
"""

from pathlib import Path

from emofuse.cache.inputs import Inputs
from emofuse.cache.store import Store
from emofuse.corpus import index
from emofuse.corpus.clips import Source
from emofuse.files import fingerprint, read_json, write_json
from emofuse.parallel import in_threads
from emofuse.prepare.preparation import KINDS, Preparation
from emofuse.project import Project
from emofuse.settings import Modality, Settings


def _path(project: Project, modality: Modality) -> Path:
    return project.index / "retries" / f"{KINDS[modality]}.json"


def token(project: Project, modality: Modality) -> str:
    return str(read_json(_path(project, modality))) if _path(project, modality).exists() else ""


def write(project: Project, settings: Settings, corpus: Path) -> None:
    for modality, kind in KINDS.items():
        path = project.features / "prepared" / kind / "notes.json"
        notes = read_json(path) if path.exists() else {}
        current, failed = notes.get("token", ""), dict(notes.get("failed", ()))
        sources = (
            [s for s in index.read_sources(project.index, modality) if failed.get(s.id) == s.digest] if failed else []
        )
        if sources and (recovered := _recovered(project, settings, corpus, modality, sources)):
            current = fingerprint(current, recovered)
        write_json(_path(project, modality), current)


def _recovered(
    project: Project, settings: Settings, corpus: Path, modality: Modality, sources: list[Source]
) -> list[str]:
    store = Store(project.store)
    inputs = Inputs(Preparation.of(modality, settings, project.root, store.digest), store, corpus)
    notes = in_threads(lambda source: inputs.fetch(source, notes_only=True)[0].notes, sources)
    return [source.id for source, note in zip(sources, notes, strict=True) if not note.get("failed")]
