"""reports/index.html: one file that opens offline."""

import json
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader

from emofuse.evaluation.subgroups import Subgroup
from emofuse.reporting import charts, clip_list, glossary, links, page_tables, run_settings
from emofuse.reporting.clip_media import ClipMedia
from emofuse.reporting.findings import Findings
from emofuse.tasks import Multilabel, Regression
from emofuse.tasks.regression import COVERAGE

TEMPLATES = Path(__file__).parent / "templates"
PAGE_BYTES = 16_000_000  # faces fill what the rest leaves of this
STILLS = "<!--stills-->"  # no user's text can equal it, since every < of theirs is escaped


def render(
    findings: Findings,
    subgroups: list[Subgroup],
    sentences: list[str],
    digests: dict[str, str],
    media: ClipMedia | None,
) -> str:
    """The first of `sentences` is the verdict. `digests` are those of test_set.json."""
    # Optimising a template costs more than it saves in one use.
    environment = Environment(loader=FileSystemLoader(TEMPLATES), autoescape=True, trim_blocks=True, optimized=False)
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    labels, settings, facts = findings.labels, findings.settings, findings.facts
    environment.globals |= {"synthetic": facts.summary["synthetic"], "to_clips": links.to_clips}
    data = clip_list.data(findings, media)
    page = environment.get_template("index.html").render(
        findings=findings,
        task=labels.task.name,
        form=labels.form,
        sentences=sentences,
        digests=digests,
        corpus_name=run_settings.corpus_name(settings, facts.rows),
        protocol=run_settings.protocol(settings, facts, labels),
        params=run_settings.params(settings),
        meanings={name: glossary.meaning(name, model, settings) for name, model in findings.models.items()},
        bar_axis=charts.bar_axis(findings.models),
        curves=charts.learning(findings.detailed),
        results=page_tables.results(findings),
        by_output=page_tables.by_output(findings),
        doubtful=page_tables.doubtful(findings),
        subgroups=page_tables.by_subgroup(findings, subgroups),
        speakers=page_tables.by_speaker(findings),
        corpus=page_tables.corpus(findings),
        problems=page_tables.problems(findings),
        data=data,
        **_of_task(findings),
    )
    stills = media.stills((clip["id"] for clip in data["clips"]), PAGE_BYTES - len(page.encode())) if media else []
    return page.replace(STILLS, json.dumps(stills, separators=(",", ":")))


def _of_task(findings: Findings) -> dict[str, Any]:
    """What the template that is named after the task draws."""
    models, task = findings.detailed, findings.labels.task
    if isinstance(task, Regression):
        return {
            "scatters": charts.predicted_against_true(findings),
            "residuals": charts.residuals(models["fusion"]),
            "coverage": f"{COVERAGE:.0%}",
        }
    if isinstance(task, Multilabel):
        return {
            "class_errors": page_tables.missed_and_added(findings),
            "calibration": charts.calibration(models, "probability", "share present"),
            "class_calibration": charts.class_calibration(models["fusion"]),
        }
    return {
        "matrices": charts.confusions(findings),
        "calibration": charts.calibration(models, "confidence", "accuracy"),
    }
