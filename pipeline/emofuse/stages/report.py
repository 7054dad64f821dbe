"""The `report` stage."""

import shutil
from collections.abc import Callable

from emofuse.cache.store import Store
from emofuse.corpus import index
from emofuse.corpus.clips import Problem
from emofuse.errors import UserError
from emofuse.files import write_text
from emofuse.progress import say
from emofuse.project import Project
from emofuse.reporting import outputs, page
from emofuse.reporting.corpus_facts import CorpusFacts
from emofuse.reporting.evaluation import Evaluation, Truth, verdict
from emofuse.settings import MODALITIES, Settings
from emofuse.stages.prepare import inputs_of
from emofuse.training.results import read_all


def run(project: Project, settings: Settings) -> None:
    facts, results = CorpusFacts(project.features), read_all(project.models)
    if "fusion" not in results or any(result.probabilities.shape[1] != len(facts.rows) for result in results.values()):
        raise UserError("The models are missing, or were trained on other clips. Run `dvc repro`.")
    for modality in MODALITIES:
        facts.problems += [Problem(*p) for p in index.read(project.features / modality / "extractors.json")["problems"]]
    facts.problems.sort()
    truth = Truth(facts.rows, results["fusion"].notes["classes"])
    results["majority"] = truth.majority()
    models = {name: Evaluation(truth, results[name]) for name in outputs.ORDER if name in results}
    sentence = verdict(models, [name for name in models if name in MODALITIES])

    shutil.rmtree(project.reports / "plots", ignore_errors=True)
    outputs.write(project.reports, models, facts.problems, facts.summary["synthetic"])
    strips = _strips(project, settings) if settings.report.media else None
    write_text(project.reports / "index.html", page.render(models, facts, sentence, strips))
    problems = f" {len(facts.problems):,} problems are listed in reports/problems.csv." if facts.problems else ""
    say(
        f"\n{outputs.closing_table(models, facts.summary['synthetic'])}\n\n{sentence}\nThe "
        f"report is reports/index.html.{problems}"
    )


def _strips(project: Project, settings: Settings) -> Callable[[str], str]:
    """Frames come from the store, or else from the media. Someone who has only the features gets none."""
    keys = {id: key for id, key, _ in index.read(project.features / "prepared" / "frames" / "clips.json") if key}
    sources, store = {source.id: source for source in index.read_sources(project.index, "video")}, Store(project.store)

    def strip(id: str) -> str:
        if id not in keys:
            return ""
        if entry := store.get("frames", keys[id], notes_only=True):
            return str(entry[1]["strip"])
        try:
            return str(inputs_of(project, settings, "video").fetch(sources[id])[0].notes.get("strip", ""))
        except UserError:
            return ""

    return strip
