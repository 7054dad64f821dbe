"""reports/index.html: one file that opens offline."""

from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, FileSystemLoader

from emofuse.reporting.corpus_facts import CorpusFacts, Table
from emofuse.reporting.evaluation import Evaluation
from emofuse.reporting.outputs import Models, mean_curve, score_table
from emofuse.tabular import percent
from emofuse.training import scores

BROWSED = 20_000  # clips in the error browser, errors first
SPEAKERS = 40
PROBLEMS = 200
TEXT_CHARACTERS = 600


def render(models: Models, facts: CorpusFacts, verdict: str, strip: Callable[[str], str] | None) -> str:
    """`strip` gives a clip's frames as a base-64 JPEG. Without it the page holds neither faces nor transcripts."""
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"), autoescape=True, trim_blocks=True
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    trained = {name: model for name, model in models.items() if name != "majority"}
    return environment.get_template("index.html").render(
        verdict=verdict,
        synthetic=facts.summary["synthetic"],
        remarks=facts.remarks(),
        bars={name: model.details for name, model in models.items()},
        results=_results(models),
        by_class=_by_class(trained),
        corpus=facts.tables(),
        problem_counts=Counter(problem.modality for problem in facts.problems),
        problems=(["id", "modality", "problem"], facts.problems[:PROBLEMS]),
        classes=models["fusion"].truth.classes,
        confusions={
            name: scores.confusion(m.truth.labels, m.answers, len(m.truth.classes)).tolist()
            for name, m in trained.items()
        },
        curves={
            name: mean_curve(model)[:, :2].T.tolist() for name, model in trained.items() if model.result.notes["curves"]
        },
        reliability={
            name: scores.reliability(model.truth.labels, model.probabilities) for name, model in trained.items()
        },
        speakers=_by_speaker(trained),
        browser=_browser(trained, facts, strip),
    )


def _results(models: Models) -> Table:
    header, rows = score_table(models)
    for row, model in zip(rows, models.values(), strict=True):
        d, used = (
            model.details,
            dict.fromkeys(name for fold in model.result.notes.get("extractors", ()) for name in fold),
        )
        seeds = percent(d["seed_mean"]) + (f" ± {percent(d['seed_spread'])}" if d["seed_spread"] is not None else "")
        row[1:1] = [", ".join(used)]
        row += [percent(d["precision"]), seeds, percent(d["dev_weighted_f1"]), percent(d["calibration_error"])]
    return [header[0], "extractors", *header[1:], "precision", "F1 by seed", "dev F1", "calibration error"], rows


def _by_class(models: Models) -> Table:
    columns = {name: scores.by_class(model.tallies.sum(0)) for name, model in models.items()}
    fusion = columns["fusion"]
    rows = [
        [
            label,
            f"{fusion['clips'][n]:,}",
            percent(fusion["precision"][n]),
            percent(fusion["recall"][n]),
            *(percent(c["f1"][n]) for c in columns.values()),
        ]
        for n, label in enumerate(models["fusion"].truth.classes)
    ]
    return ["class", "clips", "fusion precision", "fusion recall", *(f"{name} F1" for name in models)], rows


def _by_speaker(models: Models) -> Table:
    truth, places = models["fusion"].truth, defaultdict(list)
    for place, row in enumerate(truth.rows):
        places[row.speaker].append(place)
    largest = sorted(places.keys() - {""}, key=lambda speaker: (-len(places[speaker]), speaker))[:SPEAKERS]

    def score(model: Evaluation, speaker: str) -> str:
        return percent(scores.weighted_f1(truth.labels[places[speaker]], model.probabilities[places[speaker]]))

    return ["speaker", "clips", *models], [
        [s, f"{len(places[s]):,}", *(score(m, s) for m in models.values())] for s in largest
    ]


def _browser(models: Models, facts: CorpusFacts, strip: Callable[[str], str] | None) -> dict[str, Any]:
    fusion = models["fusion"]
    truth, attention = fusion.truth, fusion.result.attention
    sure = {name: (100 * model.probabilities.max(1)).round().astype(int) for name, model in models.items()}
    clips = []
    for place in np.lexsort((-sure["fusion"], fusion.answers == truth.labels))[:BROWSED].tolist():
        row = truth.rows[place]
        text = facts.texts.get(row.id, "")[:TEXT_CHARACTERS] if strip else ""
        clips.append(
            {
                "id": row.id,
                "speaker": row.speaker,
                "label": int(truth.labels[place]),
                "text": f"{text} (machine-made)" if text and row.id in facts.facts["text"] else text,
                "strip": strip(row.id) if strip else "",
                "answers": [[int(model.answers[place]), int(sure[name][place])] for name, model in models.items()],
                "attention": [
                    (100 * weights[truth.positions[place]]).round().astype(int).tolist()
                    for weights in attention.values()
                ],
            }
        )
    return {
        "classes": truth.classes,
        "models": list(models),
        "pairs": list(attention),
        "clips": clips,
        "scored": len(truth.rows),
    }
