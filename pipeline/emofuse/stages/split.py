"""The `split` stage: every clip's role in every fold, and what still crosses the folds."""

from emofuse.corpus import crossings, index, related, splits
from emofuse.extractors import registry
from emofuse.files import write_json, write_rows
from emofuse.prepare.preparation import KINDS
from emofuse.progress import say
from emofuse.project import Project
from emofuse.settings import MODALITIES, Settings


def write_folds(project: Project, settings: Settings) -> crossings.Crossings:
    given, contents = index.read_rows(project.index), index.read_contents(project.index)
    facts = {m: dict(index.read(project.features / "prepared" / kind / "facts.json")) for m, kind in KINDS.items()}
    ties = related.find(given, contents, [])
    rows = splits.assign(given, ties, settings.splits)
    texts = {id: content.text for id, content in contents.items()}
    crossed = crossings.find(rows, ties, texts | {id: made["machine_text"] for id, made in facts["text"].items()})
    problems = crossings.problems(crossed)

    write_rows(project.folds / "labels.json", rows)
    notes = {"scheme": splits.scheme(given, settings.splits), "crossings": crossed, "problems": problems}
    write_json(project.folds / "notes.json", notes)
    # Extraction sees the labels only if something is fitted to them. Otherwise relabelling just retrains.
    for modality in MODALITIES:
        fitted = any(spec.fitted != "no" for spec in registry.chosen(settings, modality))
        write_rows(project.folds / "fitting" / f"{modality}.json", rows if fitted else [])
    return crossed


def run(project: Project, settings: Settings) -> None:
    if crossed := write_folds(project, settings):
        say(crossings.describe(crossed))
