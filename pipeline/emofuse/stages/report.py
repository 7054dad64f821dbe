"""The `report` stage."""

import shutil
from functools import cache

import numpy as np

from emofuse import tasks
from emofuse.cache.hdf5 import Features
from emofuse.cache.store import Arrays, Store
from emofuse.corpus import index
from emofuse.corpus.clips import Problem
from emofuse.errors import UserError
from emofuse.evaluation import subgroups
from emofuse.evaluation.scores import Evaluation, Labels
from emofuse.files import write_json, write_text
from emofuse.progress import say
from emofuse.project import Project
from emofuse.reporting import identity, outputs, page, subgroup_tables, verdict
from emofuse.reporting.clip_media import ClipMedia
from emofuse.reporting.corpus_facts import CorpusFacts
from emofuse.reporting.findings import Findings
from emofuse.settings import MODALITIES, Settings
from emofuse.stages.ingest import corpus_folder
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
        trained |= {used[0] + suffix: trained[f"fusion{suffix}"] for suffix in settings.with_plain()}
    models = {name: Evaluation(labels, trained[name]) for name in verdict.ORDER if name in trained}
    caveats = settings.caveats + facts.caveats + labels.caveats
    sentences = [verdict.verdict(models, caveats), *verdict.explanation(models, facts.repeated)]
    by_subgroup = subgroups.score_all(models, facts.columns, settings.report.by)
    gaps = subgroup_tables.closing_lines(by_subgroup["fusion"], labels.form)

    shutil.rmtree(project.reports / "plots", ignore_errors=True)
    outputs.write(project.reports, models, facts, by_subgroup, facts.caveats + labels.caveats, settings.caveats)
    write_json(project.reports / "test_set.json", digests := identity.digests(facts.rows, project.index))
    findings = Findings(models, facts, settings, _present(project, {m: extracted[m]["files"] for m in MODALITIES}))
    media = _media(project, settings, facts) if settings.report.media else None
    html = page.render(findings, by_subgroup["fusion"], sentences + gaps, digests, media)
    write_text(project.reports / "index.html", html)
    table = verdict.closing_table(models, facts.summary["synthetic"], caveats)
    listed = ", and reports/problems.csv lists every problem" if facts.problems else ""
    ending = f"The report is reports/index.html{listed}."
    say("\n".join(["", table, "", *sentences, *gaps, "", *facts.closing_lines(), ending]))


def _present(project: Project, files: dict[str, dict[str, list[str]]]) -> dict[str, np.ndarray]:
    """For each modality in use, which clips have features from any of its extractors."""
    return {
        modality: np.any([Features(project.features / modality / folds[-1]).lengths for folds in own.values()], 0)
        for modality, own in files.items()
        if own
    }


def _media(project: Project, settings: Settings, facts: CorpusFacts) -> ClipMedia:
    sources = {source.id: source for source in index.read_sources(project.index, "video")}
    inputs = cache(lambda: inputs_of(project, settings, "video"))

    def frames(id: str) -> Arrays:
        """From the store, or else from the media. Someone who has only the features gets none."""
        try:
            return inputs().fetch(sources[id])[0].arrays
        except UserError:
            return {}

    return ClipMedia(
        project.root / project.reports.name,
        corpus_folder(project, settings),
        index.read_contents(project.index),
        {id: facts.texts[id] for id in facts.facts["text"]},
        {id: digest for id, digest, _ in index.read(project.features / "prepared" / "frames" / "clips.json")},
        frames,
        Store(project.store),
    )
