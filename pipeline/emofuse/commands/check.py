"""`emofuse check`: ingest and decode a corpus aside, which also fills the store for the real run."""

from argparse import Namespace
from collections import Counter

from emofuse import settings
from emofuse.corpus import index
from emofuse.errors import UserError
from emofuse.experiments.scratch import parse_changes, scratch
from emofuse.extractors import registry
from emofuse.progress import say
from emofuse.project import Project
from emofuse.reporting.corpus_facts import CorpusFacts
from emofuse.stages import ingest, prepare, split
from emofuse.tabular import as_text


def run(arguments: Namespace) -> None:
    project = Project.find()
    wanted = settings.load(project.params).changed(parse_changes(arguments.changes))
    registry.all_chosen(wanted)
    lenient = wanted.changed({"corpus.max_failed": 1, "transcripts.transcribe": False})
    with scratch(project) as aside:
        ingest.write_index(aside, lenient, lambda modalities: None)
        failed = {modality: prepare.run(aside, lenient, modality) for modality in settings.MODALITIES}
        split.write_folds(aside, lenient)
        facts = CorpusFacts(aside.features)
    say("\n" + "\n".join(facts.remarks()))
    for title, (header, rows) in facts.tables().items():
        say(f"\n{title}\n{as_text(header, rows)}")
    if not facts.problems:
        say("\nNo problems found.")
        return
    counts = ", ".join(f"{kind}: {count:,}" for kind, count in Counter(p.modality for p in facts.problems).items())
    say(f"\nProblems ({counts})\n{as_text(['id', 'modality', 'problem'], sorted(facts.problems), left=3)}")
    for modality, (broken, total) in failed.items():
        lost = sum(p.modality == modality and p.problem.endswith(index.UNFOUND) for p in facts.problems)
        if broken > wanted.corpus.max_failed * total or lost > wanted.corpus.max_failed * (total + lost):
            raise UserError(
                f"{broken + lost:,} {modality} files fail, which is above corpus.max_failed: `dvc repro` would stop."
            )
