"""The `split` stage: every clip's role in every fold, and what still crosses the folds."""

from emofuse.corpus import audit, crossings, index, related, splits
from emofuse.extractors import registry
from emofuse.files import write_json, write_rows
from emofuse.prepare.preparation import KINDS
from emofuse.progress import say
from emofuse.project import Project
from emofuse.settings import MODALITIES, Settings


def write_folds(project: Project, settings: Settings, test_only: bool = False) -> crossings.Crossings:
    given, contents = index.read_rows(project.index), index.read_contents(project.index)
    prepared = {modality: project.features / "prepared" / kind for modality, kind in KINDS.items()}
    facts = {modality: dict(index.read(folder / "facts.json")) for modality, folder in prepared.items()}
    copies: dict[str, related.Sets] = {m: index.read(folder / "copies.json") for m, folder in prepared.items()}
    ties = related.find(given, contents, copies["audio"] + copies["video"])
    rows = (
        splits.all_tested(given, ties, settings.task)
        if test_only
        else splits.assign(given, ties, settings.splits, settings.task)
    )
    texts = {id: content.text for id, content in contents.items()}
    crossed = crossings.find(rows, ties, texts | {id: made["machine_text"] for id, made in facts["text"].items()})
    lengths = {id: fact["seconds"] for id, fact in (facts["video"] | facts["audio"]).items() if fact["seconds"]}
    problems = crossings.problems(crossed) + audit.length_problems(contents, lengths)
    if not any(index.supplied_files(settings).values()):  # clips with the same media may differ in supplied features
        problems += audit.conflicts(given, contents, copies, settings.task)

    write_rows(project.folds / "labels.json", rows)
    scheme = "given split" if test_only else splits.scheme(given, settings.splits)
    notes = {"scheme": scheme, "crossings": crossed, "problems": problems}
    write_json(project.folds / "notes.json", notes)
    # Extraction sees the labels only if something is fitted to them. Otherwise relabelling just retrains.
    for modality in MODALITIES:
        fitted = any(spec.fitted != "no" for spec in registry.chosen(settings, modality))
        write_rows(project.folds / "fitting" / f"{modality}.json", rows if fitted else [])
    return crossed


def run(project: Project, settings: Settings) -> None:
    if crossed := write_folds(project, settings):
        say(crossings.describe(crossed))
