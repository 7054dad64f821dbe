"""Early fusion with an SVM, the baseline that AVaTER compares itself with (section 5.4)."""

import numpy as np
from scipy.special import softmax
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from emofuse.errors import UserError
from emofuse.training import calibration, fronts, scores
from emofuse.training.corpus import Corpus, Fold
from emofuse.training.results import Result

COSTS = (1, 10)
MOST_CLIPS = 25_000  # the kernel matrix grows with the square


def run(corpus: Corpus) -> Result:
    if len(corpus.rows) > MOST_CLIPS:
        raise UserError(f"The SVM is limited to {MOST_CLIPS:,} clips. Remove svm from `baselines` in params.yaml.")
    probabilities = np.full((1, len(corpus.rows), len(corpus.classes)), np.nan, np.float32)
    devs = []
    for fold in corpus.folds:
        dev, probabilities[0, fold.predict] = _fit(_vectors(corpus, fold), fold)
        devs.append(dev)
    notes = {"classes": corpus.classes, "extractors": [list(corpus.extracted)], "curves": []}
    return Result(probabilities, np.concatenate(devs)[None], np.concatenate([fold.dev for fold in corpus.folds]), notes)


def _vectors(corpus: Corpus, fold: Fold) -> np.ndarray:
    """Every extractor's standardised mean row, side by side. An absent one is the training mean, with a flag."""
    parts = []
    for extracted in corpus.extracted.values():
        view = fronts.fit(extracted, fold, probes=False)
        if view.features.width:
            parts += [np.nan_to_num(view.front.standardise(view.features.means())), view.features.lengths[:, None] == 0]
    return np.concatenate(parts, 1, dtype=np.float32)


def _fit(vectors: np.ndarray, fold: Fold) -> tuple[np.ndarray, np.ndarray]:
    kernel = rbf_kernel(vectors, vectors[fold.train], gamma=1 / max(vectors[fold.train].var(0).sum(), 1e-6))
    labels, truth = fold.labels[fold.train], fold.labels[fold.dev]

    def margins(cost: float) -> np.ndarray:
        result = np.full((len(vectors), fold.classes), -10, np.float32)
        if len(set(labels)) == 1:
            result[:, labels[0]] = 0
            return result
        svm = SVC(C=cost, kernel="precomputed").fit(kernel[fold.train], labels)
        values = svm.decision_function(kernel)
        result[:, svm.classes_] = np.stack([-values, values], 1) if values.ndim == 1 else values
        return result

    best = max(map(margins, COSTS), key=lambda values: scores.weighted_f1(truth, values[fold.dev]))
    probabilities = softmax(best / calibration.temperature(best[fold.dev], truth), 1)
    return probabilities[fold.dev], probabilities[fold.predict]
