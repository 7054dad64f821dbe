"""reports/index.html: one file that opens offline."""

from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, FileSystemLoader

from emofuse.evaluation.subgroups import Subgroup
from emofuse.reporting import browser, charts, run_settings, subgroup_tables
from emofuse.reporting.corpus_facts import CorpusFacts, Table
from emofuse.reporting.verdict import Models, by_seed, score_table
from emofuse.settings import Settings
from emofuse.tabular import percent
from emofuse.tasks import Multilabel, Regression, classification
from emofuse.tasks.metrics import METRICS, Metric
from emofuse.tasks.regression import COVERAGE

SPEAKERS = 40
PROBLEMS = 200
DIAGNOSTICS = ("precision", "calibration_error", "coverage")
FORMS = METRICS | {"precision": Metric("precision"), "recall": Metric("recall")}


def render(
    models: Models,
    facts: CorpusFacts,
    subgroups: dict[str, list[Subgroup]],
    settings: Settings,
    sentences: list[str],
    strip: Callable[[str], str] | None,
) -> str:
    """`strip` gives a clip's frames as a base-64 JPEG. Without it the page holds neither faces nor transcripts."""
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"), autoescape=True, trim_blocks=True
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    labels = models["fusion"].labels
    trained = {name: model for name, model in models.items() if name != "majority"}
    return environment.get_template("index.html").render(
        task=labels.task.name,
        outputs=labels.task.outputs,
        form=labels.form,
        verdict=sentences[0],
        explanation=sentences[1:],
        synthetic=facts.summary["synthetic"],
        corpus_name=run_settings.corpus_name(settings, facts.rows),
        settings=run_settings.params(settings),
        remarks=facts.remarks() + facts.summary["remarks"],
        models=models,
        bar_axis=_bar_axis(models),
        results=_results(models),
        by_output=_by_output(trained),
        subgroups=subgroup_tables.table(subgroups["fusion"], labels.form),
        corpus=facts.tables(),
        problem_counts=Counter(problem.modality for problem in facts.problems),
        problems=(["id", "modality", "problem"], facts.problems[:PROBLEMS]),
        curves=charts.learning(trained),
        speakers=_by_speaker(trained),
        browser=browser.data(trained, facts, strip),
        **_task_charts(trained),
    )


def _task_charts(models: Models) -> dict[str, Any]:
    """What the template that is named after the task draws."""
    fusion, labels = models["fusion"], models["fusion"].labels
    if isinstance(labels.task, Regression):
        scatters = charts.predicted_against_true(models)
        return {"scatters": scatters, "residuals": charts.residuals(fusion), "coverage": f"{COVERAGE:.0%}"}
    if isinstance(labels.task, Multilabel):
        pooled = charts.calibration(models, "probability", "share present")
        return {"calibration": pooled, "class_calibration": charts.class_calibration(fusion)}
    return {
        "confusions": {n: classification.confusion(labels.targets, m.decisions).tolist() for n, m in models.items()},
        "calibration": charts.calibration(models, "confidence", "accuracy"),
    }


def _bar_axis(models: Models) -> charts.Axis:
    """Bars start at zero. An error's axis ends past the largest, and any other metric's at 1, which is perfect."""
    form, scores = models["fusion"].labels.form, [model.score for model in models.values()]
    if form.sign < 0:
        return charts.Axis.over(f"{form.heading}: lower is better", 0, 1.15 * max(scores))
    return charts.Axis.over(form.heading, min(0, *scores), 1)


def _results(models: Models) -> Table:
    header, rows = score_table(models)
    diagnostics = [name for name in DIAGNOSTICS if name in models["fusion"].details]
    for row, model in zip(rows, models.values(), strict=True):
        row[1:1] = [", ".join(dict.fromkeys(n for fold in model.predictions.notes.get("weights", ()) for n in fold))]
        row += [by_seed(model), model.labels.form.shown(model.dev_score())]
        row += [percent(model.details[name]) for name in diagnostics]
    return [header[0], "extractors", *header[1:], "by seed", "dev", *(n.replace("_", " ") for n in diagnostics)], rows


def _by_output(models: Models) -> Table:
    """All of fusion's scores on each class or target, and the main one of every other model."""
    labels = models["fusion"].labels
    scores = {name: labels.task.by_output(model.tallies.total) for name, model in models.items()}
    clips, numeric = scores["fusion"].pop("clips"), isinstance(labels.task, Regression)
    main = labels.metric if labels.metric in scores["fusion"] else "mae" if numeric else "f1"
    columns = [(name, key) for name in models for key in scores[name] if name == "fusion" or key == main]
    return ["target" if numeric else "class", "clips", *(f"{name} {FORMS[key].title}" for name, key in columns)], [
        [output, f"{clips[n]:,}", *(FORMS[key].shown(scores[name][key][n]) for name, key in columns)]
        for n, output in enumerate(labels.task.outputs)
    ]


def _by_speaker(models: Models) -> Table:
    labels, places = models["fusion"].labels, defaultdict(list)
    for place, row in enumerate(labels.rows):
        places[row.speaker].append(place)
    largest = sorted(places.keys() - {""}, key=lambda speaker: (-len(places[speaker]), speaker))[:SPEAKERS]
    return ["speaker", "clips", *models], [
        [s, f"{len(places[s]):,}", *(labels.form.shown(m.score_on(np.array(places[s]))) for m in models.values())]
        for s in largest
    ]
