"""Rewrites the tables of docs/scores.md: each corpus and recipe through `dvc repro`, in a new project.

A run whose time is given starts from an empty store. The work folder keeps each result, so the command can resume.
"""

import argparse
import json
import re
import shutil
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import lost_modalities
from common import ENVIRONMENT, new_project, read_csv, run, write_manifest
from emofuse.cache.store import Store
from emofuse.models import novelty
from emofuse.prepare.transcripts import normalise, tokenise
from emofuse.reporting.corpus_facts import CorpusFacts
from emofuse.settings import MODALITIES
from emofuse.tabular import as_markdown, percent
from emofuse.tasks import classes
from emofuse.training.corpus import Corpus
from emofuse.training.cross_validation import CrossValidation
from emofuse.training.fold import Reading
from emofuse.training.predictions import read_all

PAGE = Path(__file__).parents[1] / "docs" / "scores.md"
Result = dict[str, Any]


class Run(NamedTuple):
    """A run that is `like` another has its features, and differs only in how it trains."""

    corpus: str
    recipe: str = "default"
    params: dict[str, Any] = {}
    like: str = ""
    classes: int = 0  # that each speaker keeps; 0 is all


def faces(*files: str) -> dict[str, Any]:
    return {"video": list(files), "extractors": {name: {"modality": "video", "file": f"{name}.csv"} for name in files}}


ADAPT, BOTH_FACES = {"adapt": "speaker"}, faces("action_units", "expressions")
RUNS = {
    "javanese": Run("javanese"),
    "composite": Run("composite"),
    "ravdess_av": Run("ravdess_av", params=BOTH_FACES),
    "ravdess_av-speech": Run("ravdess_av", "speech", faces("action_units")),
    "emodb": Run("emodb", params={"layout": "emodb"}),
    "meld": Run("meld", params={"layout": "meld"}),
    "meld-meld": Run("meld", "meld", {"layout": "meld"}),
    "meld-meld_live": Run("meld", "meld_live", {"layout": "meld"}),
    "bemoc": Run("bemoc"),
    "bemoc-bangla": Run("bemoc", "bangla"),
    "mosi-sentiment": Run("mosi", "sentiment"),
    "javanese-adapted": Run("javanese", params=ADAPT, like="javanese"),
    "javanese-six": Run("javanese", params=ADAPT | {"reference_clips": 6}, like="javanese"),
    "javanese-three": Run("javanese", params=ADAPT, like="javanese", classes=3),
    "ravdess_av-adapted": Run("ravdess_av", params=BOTH_FACES | ADAPT, like="ravdess_av"),
    "ravdess_av-three": Run("ravdess_av", params=BOTH_FACES | ADAPT, like="ravdess_av", classes=3),
    "ravdess_av-one": Run("ravdess_av", params=BOTH_FACES | ADAPT, like="ravdess_av", classes=1),
}
CHANCE_DRAWS = 200


def cut_to_classes(source: Path, folder: Path, count: int) -> Path:
    """The corpus with `count` classes of each speaker, which go round so that every class has its speakers."""
    rows = read_csv(source / "manifest.csv")
    labels, speakers = (sorted({row[column] for row in rows}) for column in ("label", "speaker"))
    kept = [row for row in rows if (labels.index(row["label"]) - speakers.index(row["speaker"])) % len(labels) < count]
    folder.mkdir(exist_ok=True)
    for file in source.glob("*.csv"):
        shutil.copyfile(file, folder / file.name)
    paths = [column for column in ("video", "audio") if column in rows[0]]
    write_manifest(folder, [row | {column: str(source / row[column]) for column in paths} for row in kept])
    return folder


def calibration_by_chance(probabilities: np.ndarray) -> float:
    """The calibration error that these answers would show on average, were their confidence exactly right."""
    confidence, random = probabilities.max(1), np.random.default_rng(0)
    draws = (random.random(len(confidence)) < confidence for _ in range(CHANCE_DRAWS))
    return float(np.mean([classes.calibration_error(classes.reliability(confidence, right)) for right in draws]))


def share_unfamiliar(folder: Path, store: Path) -> float:
    """Of the test clips, those that their fold's model would mark in any modality."""
    corpus, facts, reading = Corpus(folder / "features"), CorpusFacts(folder / "features"), Reading(8, False)
    lacking = {(p.id, p.modality) for p in facts.problems if p.problem.startswith(("no voice", "no face"))}
    lacking |= {(id, "text") for id, text in facts.texts.items() if not tokenise(normalise(text), False)}
    validation, marked = CrossValidation(corpus, Store(store), scores_only=True), np.zeros(len(corpus.rows), bool)
    validation.fit_probes((name, reading) for name in corpus.extracted)
    for (name, fold, _), features in validation.features.items():
        suspect = np.array([(row.id, corpus.extracted[name].modality) in lacking for row in corpus.rows])
        tested = corpus.folds[fold].predict
        marked[tested] |= novelty.unfamiliar(features.probe, features.source, suspect)[tested]
    return float(marked.sum() / sum(len(fold.predict) for fold in corpus.tested_folds))


def measure(name: str, data: Path, work: Path) -> Result:
    own, folder = RUNS[name], work / name
    store, source = work / f"{own.like or name}.store", data / own.corpus
    for old in (folder, work / f"{name}.store"):
        shutil.rmtree(old, ignore_errors=True)
    ENVIRONMENT["EMOFUSE_STORE"] = str(store)
    source = cut_to_classes(source, work / f"{name}.corpus", own.classes) if own.classes else source
    timed = run(new_project(folder, own.params | {"data": str(source)}, own.recipe), "dvc", "repro")
    rows = {row["model"]: row for row in read_csv(folder / "reports" / "scores.csv")}
    result = {"rows": rows, "core_minutes": timed.core_seconds / 60}
    if "uar" in rows["fusion"]:
        corpus, trained = Corpus(folder / "features"), read_all(folder / "models")
        tested = np.concatenate([fold.predict for fold in corpus.folds])
        for row, cells in rows.items():
            cells["by_chance"] = calibration_by_chance(trained.get(row, trained["fusion"]).values[:, tested].mean(0))
    if not own.like:
        result["unfamiliar"] = share_unfamiliar(folder, store)
    if name in ("javanese", "composite"):
        result["lost"] = lost_modalities.missing_cost(corpus, Store(store))
        result["lost"] += [lost_modalities.noise_cost(corpus, Store(store))] if name == "javanese" else []
    return result


def _shown(rows: Result, wanted: tuple[str, ...]) -> list[str]:
    """With one modality there is nothing to fuse, so its row stands alone."""
    single = [modality for modality in MODALITIES if modality in rows]
    return [*wanted, *single] if len(single) > 1 else single


def _cells(row: Result, *columns: str) -> list[str]:
    return [percent(float(row[column])) if row[column] != "" else "" for column in columns]


def _headline(row: Result) -> str:
    return "{} ({} to {})".format(*_cells(row, "weighted_f1", "low", "high"))


def tables(results: dict[str, Result]) -> dict[str, str]:
    plain, adapted, sentiment, times, lost = [], [], [], [], []
    for name, result in results.items():
        own, rows = RUNS[name], result["rows"]
        corpus = own.corpus + " (artificial)" * (own.corpus == "composite")
        lost += [[corpus, *line] for line in result.get("lost", [])]
        if not own.like:
            times.append([corpus, own.recipe, f"{result['core_minutes']:.1f}", percent(result["unfamiliar"])])
        if own.like:
            clips = f"{own.params.get('reference_clips', 'all')}"
            for place, row in enumerate(_shown(rows, ("fusion",))[: 1 if own.classes else None]):
                title = [corpus, str(own.classes or "all"), clips] if place == 0 else ["", "", ""]
                twin = _cells(rows[f"{row}_plain"], "weighted_f1", "accuracy")
                scores = _cells(rows[row], "accuracy", "calibration_error", "by_chance")
                adapted.append([*title, row, _headline(rows[row]), twin[0], scores[0], twin[1], *scores[1:]])
        elif "uar" in rows["fusion"]:
            for place, row in enumerate(_shown(rows, ("fusion", "mnn"))):
                scores = _cells(rows[row], "accuracy", "uar", "without_repeats", "calibration_error", "by_chance")
                title = [corpus, own.recipe] if place == 0 else ["", ""]
                plain.append([*title, row, _headline(rows[row]), *scores])
        else:
            row = rows["fusion"]
            errors = [f"{float(row[column]):.3f}" for column in ("mae", "low", "high", "corr")]
            shares = _cells(row, "acc2", "acc7", "coverage")
            sentiment.append([corpus, own.recipe, "{} ({} to {})".format(*errors), errors[3], *shares])
    calibration, without = ["ECE", "by chance"], "Not adapted"
    return {
        "plain": as_markdown(
            ["Corpus", "Recipe", "Row", "Weighted F1", "Accuracy", "UAR", "Without repeats", *calibration], plain, 4
        ),
        "adapted": as_markdown(
            ["Corpus", "Classes a speaker", "Clips", "Row", "Weighted F1", without, "Accuracy", without, *calibration],
            adapted,
            5,
        ),
        "sentiment": as_markdown(
            ["Corpus", "Recipe", "MAE", "Correlation", "Acc-2", "Acc-7", "In the 90% interval"], sentiment, 3
        ),
        "times": as_markdown(["Corpus", "Recipe", "Core-minutes", "Test clips marked unfamiliar, %"], times, 2),
        "lost": as_markdown(["Corpus", "Fusion", "Weighted F1", "Trained without it"], lost, 2),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder that holds the corpora")
    parser.add_argument("--work", type=Path, required=True, help="a folder of its own; delete it to start again")
    parser.add_argument("--only", nargs="+", choices=RUNS, help="run these anew, and only print their tables")
    arguments = parser.parse_args()
    (work := arguments.work.resolve()).mkdir(parents=True, exist_ok=True)
    results = {}
    for name in arguments.only or RUNS:
        if not (path := work / f"{name}.json").exists() or arguments.only:
            print(f"Running {name}", flush=True)
            path.write_text(json.dumps(measure(name, arguments.data.resolve(), work)))
        results[name] = json.loads(path.read_text())
    page = PAGE.read_text("utf-8")
    for name, table in tables(results).items():
        print(table)
        page = re.sub(rf"(<!-- {name} -->\n)(\|.*\n)*", lambda found, table=table: found[1] + table, page)
    if not arguments.only:
        PAGE.write_text(page, "utf-8")


if __name__ == "__main__":
    main()
