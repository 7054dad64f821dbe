"""`emofuse check`: ingest and decode a corpus aside, which also fills the store for the real run."""

from argparse import Namespace

from emofuse import settings
from emofuse.cache import precomputed
from emofuse.cache.store import Store
from emofuse.corpus import agreement, index, votes
from emofuse.corpus.clips import Problem
from emofuse.corpus.folder import Folder
from emofuse.corpus.layouts import manifest
from emofuse.errors import UserError
from emofuse.experiments.scratch import parse_changes, scratch
from emofuse.extractors import registry
from emofuse.files import fingerprint, write_text
from emofuse.progress import say
from emofuse.project import Project
from emofuse.reporting.corpus_facts import CorpusFacts
from emofuse.stages import ingest, prepare, split
from emofuse.tabular import as_csv, as_text


def _say_agreement(project: Project, wanted: settings.Settings) -> None:
    for name, alone in wanted.each_corpus().items():
        folder = Folder(ingest.corpus_folder(project, alone), alone.corpus)
        if alone.layout == "manifest" and (path := manifest.find(folder)):
            table = manifest.open_table(folder, path, manifest.column_titles(folder))
            if rows := agreement.kappas(list(votes.by_row(table).values())):
                say(f"\nAgreement{name and f' in {name}'}\n{as_text(agreement.HEADER, rows, left=2)}")


def run(arguments: Namespace) -> None:
    project = Project.find()
    wanted = settings.load(project.params).changed(parse_changes(arguments.changes))
    specs = registry.all_chosen(wanted)
    lenient = wanted.changed({"corpus.max_failed": 1, "transcripts.transcribe": False})
    with scratch(project) as aside:
        ingest.write_index(aside, lenient, lambda modalities: None)
        failed = {modality: prepare.run(aside, lenient, modality) for modality in settings.MODALITIES}
        split.write_folds(aside, lenient)
        facts = CorpusFacts(aside.features)
    for spec in (spec for spec in specs if spec.file):
        _, lines, problems = precomputed.survey_all(spec.name, project.root, wanted, facts.rows)
        say("\n".join(lines))
        facts.problems += problems

    say("\n" + "\n".join(facts.remarks()))
    for title, (header, rows) in facts.tables().items():
        say(f"\n{title}\n{as_text(header, rows)}")
    _say_agreement(project, wanted)
    say("\n" + "\n".join(facts.closing_lines()))
    if facts.caveats:
        say(f"Scores may be too high: {'; '.join(facts.caveats)}.")
    if facts.problems:
        path = Store(project.store).folder("check", fingerprint(facts.problems)) / "problems.csv"
        write_text(path, as_csv(Problem._fields, sorted(facts.problems)))
        say(f"Each problem is listed in {path}")
    elif not facts.crossings and not (
        facts.caveats and (facts.summary["unread"] or facts.columns)
    ):  # the speakers may be in there
        say("No problems found.")
    for modality, (broken, total) in failed.items():
        lost = sum(p.modality == modality and p.problem.endswith(index.UNFOUND) for p in facts.problems)
        if broken > wanted.corpus.max_failed * total or lost > wanted.corpus.max_failed * (total + lost):
            raise UserError(
                f"{broken + lost:,} {modality} files fail, which is above corpus.max_failed: `dvc repro` would stop. "
                f"Paths are looked for under {' and '.join(map(str, ingest.corpus_folders(project, wanted).values()))}."
            )
