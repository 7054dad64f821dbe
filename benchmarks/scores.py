"""The tables of docs/scores.md: each corpus through `dvc repro`, then what a noisy or missing modality costs."""

import argparse
import os
import tempfile
from pathlib import Path

import numpy as np

from common import ENVIRONMENT, new_project, read_csv, run, show
from emofuse.cache import hdf5
from emofuse.cache.store import Store
from emofuse.evaluation.scores import Evaluation, Labels
from emofuse.models.config import Input
from emofuse.models.data import ArrayFeatures
from emofuse.models.estimator import Estimator
from emofuse.settings import Settings
from emofuse.tabular import as_markdown, percent
from emofuse.training.configs import training_config
from emofuse.training.corpus import Corpus, Extracted
from emofuse.training.cross_validation import CrossValidation
from emofuse.training.fold import Reading

# Each run's corpus, layout and recipe.
RUNS = {
    "javanese": ("javanese", "manifest", "default"),
    "composite": ("composite", "manifest", "default"),
    "ravdess": ("ravdess", "ravdess", "default"),
    "meld": ("meld", "meld", "default"),
    "bemoc": ("bemoc", "manifest", "default"),
    "meld-recipe": ("meld", "meld", "meld"),
    "bemoc-recipe": ("bemoc", "manifest", "bangla"),
}
NOISE_DRAWS = 3


def report(name: str, project: Path) -> None:
    columns = ("weighted_f1", "low", "high", "accuracy", "uar", "calibration_error", "without_repeats")
    rows = [
        [row["model"], *(percent(float(row[c])) if row[c] else "" for c in columns)]
        for row in read_csv(project / "reports" / "scores.csv")
    ]
    print(f"\n{name}\n{as_markdown(['model', *columns], rows)}", flush=True)


def fusion_score(corpus: Corpus, store: Store, extractors: list[str]) -> float:
    ((_, rows),) = CrossValidation(corpus, store).run({training_config("fusion", extractors, Settings(), corpus): None})
    return Evaluation(Labels(corpus.rows, corpus.task), rows["fusion"]).score


def noise_cost(corpus: Corpus, store: Store) -> None:
    """Add Gaussian noise as a text modality to a corpus that has none."""
    ids, scores = [row.id for row in corpus.rows], []
    made_by = {"spec": {"modality": "text", "encoder": "linear", "fitted": "no"}}
    for draw in range(NOISE_DRAWS):
        random, path = np.random.default_rng(draw), corpus.folder.parent / f"noise{draw}.h5"
        hdf5.write(path, ids, [12] * len(ids), (random.normal(size=(12, 768)).astype(np.float16) for _ in ids), made_by)
        corpus.extracted["noise"] = Extracted("noise", "text", (path,))
        scores.append(fusion_score(corpus, store, list(corpus.extracted)))
    show("fusion with a modality of noise", percent(float(np.mean(scores))))


def missing_cost(corpus: Corpus, store: Store) -> None:
    """Each modality has one extractor here."""
    names, validation = list(corpus.extracted), CrossValidation(corpus, store)
    config = training_config("fusion", names, Settings(), corpus)
    validation.fit_probes((name, Reading.of(config)) for name in names)
    masked = {name: np.zeros_like(corpus.targets) for name in names}
    for fold in corpus.folds[:-1]:
        features = {name: validation.features[name, fold.number, Reading.of(config)] for name in names}
        inputs = [Input(name, corpus.extracted[name].modality, "linear", features[name].probe.width) for name in names]
        estimator, _ = Estimator.fit(config, inputs, features, corpus.dialogues, fold)
        for name, own in features.items():
            absent = own.probe.transform(ArrayFeatures([np.zeros(0)] * len(corpus.rows), own.source.width))
            answers = estimator.predict(features | {name: absent}, corpus.dialogues, fold.predict)
            masked[name][fold.predict] = answers.predictions["fusion"].mean(0)
    for name, values in masked.items():
        without = fusion_score(corpus, store, [other for other in names if other != name])
        score = corpus.task.score(corpus.targets, values)["weighted_f1"]
        show(f"fusion with {name} missing, against one trained without", f"{percent(score)} against {percent(without)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder that holds the corpora")
    parser.add_argument("--only", nargs="+", choices=RUNS, default=list(RUNS))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        ENVIRONMENT["EMOFUSE_STORE"] = os.environ.get("EMOFUSE_STORE", f"{work}/store")
        store = Store(Path(ENVIRONMENT["EMOFUSE_STORE"]))
        for name in arguments.only:
            corpus, layout, recipe = RUNS[name]
            params = {"data": str(arguments.data.resolve() / corpus), "layout": layout}
            project = new_project(Path(work) / name, params, recipe)
            run(project, "dvc", "repro")
            report(name, project)
            if name == "javanese":
                noise_cost(Corpus(project / "features"), store)
            if name in ("javanese", "composite"):
                missing_cost(Corpus(project / "features"), store)


if __name__ == "__main__":
    main()
