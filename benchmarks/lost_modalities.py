"""What a modality of noise, or one that is missing at prediction time, costs the fusion model."""

import numpy as np

from emofuse.cache import hdf5
from emofuse.cache.store import Store
from emofuse.evaluation.scores import Evaluation, Labels
from emofuse.hardware import one_thread
from emofuse.models.config import Input
from emofuse.models.data import ArrayFeatures
from emofuse.models.estimator import Estimator
from emofuse.settings import Settings
from emofuse.tabular import percent
from emofuse.training.configs import training_config
from emofuse.training.corpus import Corpus, Extracted
from emofuse.training.cross_validation import CrossValidation
from emofuse.training.fold import Reading

NOISE_DRAWS = 3
Line = list[str]  # what was done, the weighted F1, and that of a model which was trained without the modality


def fusion_score(corpus: Corpus, store: Store, extractors: list[str]) -> float:
    ((_, rows),) = CrossValidation(corpus, store, scores_only=True).run(
        {training_config("fusion", extractors, Settings(), corpus): None}
    )
    return Evaluation(Labels(corpus.rows, corpus.task), rows["fusion"]).score


def noise_cost(corpus: Corpus, store: Store) -> Line:
    """Add Gaussian noise as a text modality to a corpus that has none."""
    ids, scores = [row.id for row in corpus.rows], []
    made_by = {"spec": {"modality": "text", "encoder": "linear", "fitted": "no"}}
    for draw in range(NOISE_DRAWS):
        random, path = np.random.default_rng(draw), corpus.folder.parent / f"noise{draw}.h5"
        hdf5.write(path, ids, [12] * len(ids), (random.normal(size=(12, 768)).astype(np.float16) for _ in ids), made_by)
        corpus.extracted["noise"] = Extracted("noise", "text", (path,))
        scores.append(fusion_score(corpus, store, list(corpus.extracted)))
    del corpus.extracted["noise"]
    without = fusion_score(corpus, store, list(corpus.extracted))
    return [f"With a modality of noise, in {NOISE_DRAWS} draws", percent(float(np.mean(scores))), percent(without)]


@one_thread()
def missing_cost(corpus: Corpus, store: Store) -> list[Line]:
    """Each modality has one extractor here."""
    names, validation = list(corpus.extracted), CrossValidation(corpus, store, scores_only=True)
    config = training_config("fusion", names, Settings(), corpus)
    validation.fit_probes((name, Reading.of(config)) for name in names)
    masked = {name: np.zeros_like(corpus.targets) for name in names}
    for fold in corpus.tested_folds:
        features = {name: validation.features[name, fold.number, Reading.of(config)] for name in names}
        inputs = [Input(name, corpus.extracted[name].modality, "linear", features[name].probe.width) for name in names]
        estimator, _ = Estimator.fit(config, inputs, features, corpus.dialogues, fold)
        for name, own in features.items():
            absent = own.probe.transform(ArrayFeatures([np.zeros(0)] * len(corpus.rows), own.source.width))
            answers = estimator.predict(features | {name: absent}, corpus.dialogues, fold.predict)
            masked[name][fold.predict] = answers.predictions["fusion"].mean(0)
    lines = []
    for name, values in masked.items():
        without = fusion_score(corpus, store, [other for other in names if other != name])
        score = corpus.task.score(corpus.targets, values)["weighted_f1"]
        lines.append([f"With {corpus.extracted[name].modality} missing", percent(score), percent(without)])
    return lines
