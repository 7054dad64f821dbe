"""reports/index.html: one file that opens offline."""

from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, FileSystemLoader

from emofuse.reporting.corpus_facts import CorpusFacts, Table
from emofuse.reporting.outputs import mean_curve
from emofuse.reporting.verdict import Models, by_seed, score_table
from emofuse.tabular import percent
from emofuse.tasks import classification

BROWSED = 20_000  # clips in the error browser, errors first
SPEAKERS = 40
PROBLEMS = 200
TEXT_CHARACTERS = 600


def render(models: Models, facts: CorpusFacts, sentences: list[str], strip: Callable[[str], str] | None) -> str:
    """`strip` gives a clip's frames as a base-64 JPEG. Without it the page holds neither faces nor transcripts."""
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"), autoescape=True, trim_blocks=True
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    labels = models["fusion"].labels
    trained = {name: model for name, model in models.items() if name != "majority"}
    if labels.task.name != "classification":
        return environment.from_string("<title>emofuse report</title>{{ lines | join(' ') }}").render(lines=sentences)
    return environment.get_template("index.html").render(
        verdict=sentences[0],
        explanation=sentences[1:],
        metric=labels.form.title,
        synthetic=facts.summary["synthetic"],
        remarks=facts.remarks(),
        bars={name: model.details | {"score": model.score} for name, model in models.items()},
        results=_results(models),
        by_class=_by_class(trained),
        corpus=facts.tables(),
        problem_counts=Counter(problem.modality for problem in facts.problems),
        problems=(["id", "modality", "problem"], facts.problems[:PROBLEMS]),
        classes=labels.task.outputs,
        confusions={
            name: classification.confusion(labels.targets, m.decisions).tolist() for name, m in trained.items()
        },
        curves={name: mean_curve(m).T.tolist() for name, m in trained.items() if "curves" in m.predictions.notes},
        reliability={name: labels.task.reliability(labels.targets, m.values) for name, m in trained.items()},
        speakers=_by_speaker(trained),
        browser=_browser(trained, facts, strip),
    )


def _results(models: Models) -> Table:
    header, rows = score_table(models)
    for row, model in zip(rows, models.values(), strict=True):
        details, form = model.details, model.labels.form
        row[1:1] = [", ".join(dict.fromkeys(n for fold in model.predictions.notes.get("weights", ()) for n in fold))]
        row += [
            percent(details["precision"]),
            by_seed(model),
            form.shown(model.dev_score()),
            percent(details["calibration_error"]),
        ]
    return [header[0], "extractors", *header[1:], "precision", "by seed", "dev", "calibration error"], rows


def _by_class(models: Models) -> Table:
    columns = {name: model.labels.task.by_output(model.tallies.total) for name, model in models.items()}
    fusion = columns["fusion"]
    rows = [
        [
            label,
            f"{fusion['clips'][n]:,}",
            percent(fusion["precision"][n]),
            percent(fusion["recall"][n]),
            *(percent(c["f1"][n]) for c in columns.values()),
        ]
        for n, label in enumerate(models["fusion"].labels.task.outputs)
    ]
    return ["class", "clips", "fusion precision", "fusion recall", *(f"{name} F1" for name in models)], rows


def _by_speaker(models: Models) -> Table:
    labels, places = models["fusion"].labels, defaultdict(list)
    for place, row in enumerate(labels.rows):
        places[row.speaker].append(place)
    largest = sorted(places.keys() - {""}, key=lambda speaker: (-len(places[speaker]), speaker))[:SPEAKERS]
    return ["speaker", "clips", *models], [
        [s, f"{len(places[s]):,}", *(labels.form.shown(m.score_on(np.array(places[s]))) for m in models.values())]
        for s in largest
    ]


def _browser(models: Models, facts: CorpusFacts, strip: Callable[[str], str] | None) -> dict[str, Any]:
    labels, attention = models["fusion"].labels, models["network"].predictions.attention
    truth, answers = labels.targets.argmax(1), {name: model.decisions.argmax(1) for name, model in models.items()}
    sure = {name: (100 * model.values.max(1)).round().astype(int) for name, model in models.items()}
    clips = []
    for place in np.lexsort((-sure["fusion"], answers["fusion"] == truth))[:BROWSED].tolist():
        row = labels.rows[place]
        text = facts.texts.get(row.id, "")[:TEXT_CHARACTERS] if strip else ""
        clips.append(
            {
                "id": row.id,
                "speaker": row.speaker,
                "label": int(truth[place]),
                "text": f"{text} (machine-made)" if text and row.id in facts.facts["text"] else text,
                "strip": strip(row.id) if strip else "",
                "answers": [[int(answers[name][place]), int(sure[name][place])] for name in models],
                "attention": [
                    (100 * weights[labels.positions[place]]).round().astype(int).tolist()
                    for weights in attention.values()
                ],
            }
        )
    return {
        "classes": labels.task.outputs,
        "models": list(models),
        "pairs": list(attention),
        "clips": clips,
        "scored": len(labels.rows),
    }
