"""The table of docs/scores.md: each corpus through `dvc repro`, then what a noisy or missing modality costs."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from emofuse.training.conversations import Conversations
from emofuse.training.design import designs
from emofuse.training.loop import Trainer
from emofuse.training.runner import Runner
from sklearn.metrics import f1_score

from common import Timed, new_project, read_csv, run, show
from emofuse.cache import hdf5
from emofuse.hardware import one_thread
from emofuse.settings import Settings
from emofuse.tabular import as_text, percent
from emofuse.training import scores
from emofuse.training.corpus import Corpus, Extracted

CORPORA = {
    "javanese": ("manifest", "default"),
    "composite": ("manifest", "default"),
    "ravdess": ("ravdess", "default"),
    "meld": ("meld", "meld"),
    "bemoc": ("manifest", "bangla"),
}
NOISE_DRAWS = 3


def report(name: str, project: Path, timed: Timed) -> None:
    columns = ("seed_mean", "seed_spread", "weighted_f1", "low", "high", "accuracy", "calibration_error")
    rows = [
        [row["model"], *(percent(float(row[c])) if row[c] else "" for c in columns)]
        for row in read_csv(project / "reports" / "scores.csv")
    ]
    print(
        f"\n{name}, in {timed.seconds / 60:.1f} minutes, {timed.core_seconds / 60:.1f} "
        f"core-minutes\n{as_text(['model', *columns], rows)}",
        flush=True,
    )
    repeats = {
        row["id"] for row in read_csv(project / "reports" / "problems.csv") if "stands in train" in row["problem"]
    }
    if repeats:
        fresh = [row for row in read_csv(project / "reports" / "predictions.csv") if row["id"] not in repeats]
        score = f1_score([row["label"] for row in fresh], [row["text"] for row in fresh], average="weighted")
        show(f"text, on the {len(fresh)} test rows that do not repeat train", percent(score))


def mean_of_seeds(corpus: Corpus, probabilities: np.ndarray) -> float:
    return float(np.mean([scores.weighted_f1(corpus.labels, seed) for seed in probabilities]))


def fusion_score(corpus: Corpus) -> float:
    (outcome,) = Runner(corpus).run(designs("fusion", Settings(), corpus).values())
    return mean_of_seeds(corpus, outcome.result.probabilities)


def noise_cost(features: Path, work: Path) -> None:
    """Add Gaussian noise as a text modality to a corpus that has none."""
    clean, noisy = fusion_score(Corpus(features)), []
    for draw in range(NOISE_DRAWS):
        corpus, random, path = Corpus(features), np.random.default_rng(draw), work / f"noise{draw}.h5"
        ids, made_by = (
            [row.id for row in corpus.rows],
            {"spec": {"modality": "text", "encoder": "linear", "fitted": "no"}},
        )
        hdf5.write(path, ids, [12] * len(ids), (random.normal(size=(12, 768)).astype(np.float16) for _ in ids), made_by)
        corpus.extracted["noise"] = Extracted("noise", "text", (path,))
        corpus.modalities.append("text")
        noisy.append(fusion_score(corpus))
    show("fusion with a modality of noise, against none", f"{percent(float(np.mean(noisy)))} against {percent(clean)}")


def missing_cost(features: Path) -> None:
    corpus = Corpus(features)
    runner, design = Runner(corpus), designs("fusion", Settings(), corpus)["fusion"]
    list(runner.run([design]))
    masked = np.zeros((len(corpus.modalities), design.seeds, len(corpus.rows), len(corpus.classes)))
    for fold in corpus.folds[:-1]:
        views = {name: runner.views[name, fold.number, True] for name in design.extractors}
        for seed in range(design.seeds):
            with one_thread():
                trainer = Trainer(design, views, fold, Conversations(corpus.rows, "none"), seed)
                trainer.run()
                for place, modality in enumerate(corpus.modalities):
                    masked[place, seed, fold.predict] = trainer.logits(fold.predict, without=modality)[0]
    for modality, logits in zip(corpus.modalities, masked, strict=True):
        rest = Corpus(features)
        rest.modalities.remove(modality)
        show(
            f"fusion with {modality} missing, against one trained without",
            f"{percent(mean_of_seeds(corpus, logits))} against {percent(fusion_score(rest))}",
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder that holds the corpora")
    parser.add_argument("--only", nargs="+", choices=CORPORA, default=list(CORPORA))
    parser.add_argument("--work", type=Path, help="a folder to work in and keep (default: a temporary one)")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        work = (arguments.work or Path(temporary)).resolve()
        work.mkdir(exist_ok=True)
        for name in arguments.only:
            layout, recipe = CORPORA[name]
            project = new_project(work / name, {"data": str(arguments.data.resolve() / name), "layout": layout}, recipe)
            report(name, project, run(project, "dvc", "repro"))
            if name in ("javanese", "ravdess"):
                noise_cost(project / "features", work)
            if name in ("javanese", "composite"):
                missing_cost(project / "features")


if __name__ == "__main__":
    main()
