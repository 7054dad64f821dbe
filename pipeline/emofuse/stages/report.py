"""The `report` stage."""

import shutil
from collections.abc import Callable

from emofuse import tasks
from emofuse.cache.store import Store
from emofuse.corpus import index
from emofuse.corpus.clips import Problem
from emofuse.errors import UserError
from emofuse.evaluation import subgroups
from emofuse.evaluation.scores import Evaluation, Labels
from emofuse.files import write_json, write_text
from emofuse.progress import say
from emofuse.project import Project
from emofuse.reporting import identity, outputs, page, subgroup_tables, verdict
from emofuse.reporting.corpus_facts import CorpusFacts
from emofuse.settings import MODALITIES, Settings
from emofuse.stages.prepare import inputs_of
from emofuse.training.predictions import read_all


def run(project: Project, settings: Settings) -> None:
    facts, trained = CorpusFacts(project.features), read_all(project.models)
    if "late" not in trained or any(own.values.shape[1] != len(facts.rows) for own in trained.values()):
        raise UserError("The models are missing, or were trained on other clips. Run `dvc repro`.")
    extracted = {m: index.read(project.features / m / "extractors.json") for m in MODALITIES}
    facts.problems += [Problem(*problem) for found in extracted.values() for problem in found["problems"]]
    facts.problems.sort()
    labels = Labels(facts.rows, tasks.from_record(trained["fusion"].notes["task"]), settings.metric)
    trained["majority"] = labels.majority()
    if len(used := [modality for modality in MODALITIES if extracted[modality]["files"]]) == 1:
        trained[used[0]] = trained["fusion"]
    models = {name: Evaluation(labels, trained[name]) for name in verdict.ORDER if name in trained}
    caveats = facts.caveats + labels.caveats
    sentences = [verdict.verdict(models, caveats), *verdict.explanation(models, facts.repeated)]
    by_subgroup = subgroups.score_all(models, facts.columns, settings.report.by)
    gaps = subgroup_tables.closing_lines(by_subgroup["fusion"], labels.form)

    shutil.rmtree(project.reports / "plots", ignore_errors=True)
    outputs.write(project.reports, models, facts, by_subgroup, caveats)
    write_json(project.reports / "test_set.json", identity.digests(facts.rows, project.index))
    strips = _strips(project, settings) if settings.report.media else None
    write_text(
        project.reports / "index.html", page.render(models, facts, by_subgroup, settings, sentences + gaps, strips)
    )
    table = verdict.closing_table(models, facts.summary["synthetic"], caveats)
    listed = ", and reports/problems.csv lists every problem" if facts.problems else ""
    ending = f"The report is reports/index.html{listed}."
    say("\n".join(["", table, "", *sentences, *gaps, "", *facts.closing_lines(), ending]))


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
